"""Which devices have done a study's work, over all of its calls."""

from contextlib import suppress

from rarefind.devices import DeviceUse
from rarefind.files import read_json, write_json
from rarefind.record.folder import StudyFolder


def record_devices(folder: StudyFolder, use: DeviceUse) -> None:
    """The problems are those of the last call alone, as the machine may have changed."""
    earlier = read_json(folder.devices_file, {}).get("on_gpu", [])
    record = {"on_gpu": sorted(use.on_gpu.union(earlier)), "problems": use.problems}
    with suppress(OSError):  # On a full disk, the study has a better message of its own.
        write_json(folder.devices_file, record)


def devices_used(folder: StudyFolder) -> list[str] | None:
    """`cpu`, and `gpu: LIBRARY` for each library that ran there. None if it was not recorded."""
    record = read_json(folder.devices_file)
    return record and ["cpu", *(f"gpu: {library}" for library in record["on_gpu"])]


def device_notes(folder: StudyFolder) -> list[str]:
    return [
        f"{library} could not use a GPU, and ran on the CPU: {problem.rstrip('.')}."
        for library, problem in read_json(folder.devices_file, {}).get("problems", {}).items()
    ]
