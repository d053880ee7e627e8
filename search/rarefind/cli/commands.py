"""What each command does: call the Python interface, and print."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rarefind
from rarefind.cli import launch
from rarefind.errors import InputError, SearchError


def dispatch(command: str, options: dict[str, Any], started: float) -> None:
    if command == "launch":
        launch.run(options)
        return
    if "json" not in options:
        _WITHOUT_JSON[command](**options)
        return
    as_json, studies = options.pop("json"), options.pop("studies", ())
    if command in ("run", "resume"):
        options["started"] = started
    with _stdout_to_stderr():
        answer = getattr(rarefind, "search" if command == "run" else command)(*studies, **options)
    found = answer if isinstance(answer, dict) else answer.summary
    if as_json:
        print(json.dumps(found))
    else:
        _print(command, found)
    if failed := [study for study in found.get("studies", ()) if "error" in study]:
        raise SearchError(
            f"{len(failed)} of {len(found['studies'])} studies failed. "
            f"The first, {failed[0]['name']}: {failed[0]['error']}"
        )


def _print(command: str, found: dict[str, Any]) -> None:
    from rarefind.report import terminal

    if command == "inspect":
        terminal.print_inspection(found)
    elif command == "sync":
        print(f"MLflow is up to date. Open it with: {terminal.ui_command(found)}")
    elif command == "compare":
        terminal.print_comparison(found)
    elif command == "batch":
        if found["comparison"]:
            terminal.print_comparison(found["comparison"])
        print(*found["notes"], f"Studies: {terminal.short_path(found['batch'])}", sep="\n")
    else:
        terminal.print_summary(found, with_data_notes=command == "status")


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """A plug-in's own printing, from Python or from C, must not end up in the answer."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _predict(study: str, data: str, out: str | None) -> None:
    from rarefind.files import replacing

    file = Path(out).expanduser() if out else None
    if file and (file.is_dir() or file.resolve() == Path(data).resolve()):
        raise InputError(f"--out needs a file other than the input, not {out!r}.")
    with _stdout_to_stderr():
        frame = rarefind.load(study).predict_frame(data)
    if file is None:
        frame.to_csv(sys.stdout, index=False)
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    is_special = file.is_symlink() or (file.exists() and not file.is_file())  # Such as /dev/stdout.
    with file.open("wb") if is_special else replacing(file) as stream:
        (frame.to_parquet if file.suffix.lower() == ".parquet" else frame.to_csv)(
            stream, index=False
        )
    print(f"Wrote {len(frame):,} predictions to {out}", file=sys.stderr)


def _report(study: str) -> None:
    print(rarefind.write_report(study))


def _spaces(name: str | None) -> None:
    from rarefind.config.space import load_space, shipped_spaces
    from rarefind.config.text import read_yaml, yaml_text

    shipped = shipped_spaces()
    if name is None:
        for key, file in shipped.items():
            print(f"{key:<12} {read_yaml(file)['description']}")
    elif name in shipped:
        print(shipped[name].read_text(), end="")
    else:
        from rarefind.config import plugins
        from rarefind.evaluation.space_check import check_space

        plugins.add_import_roots([str(Path.cwd()), str(Path(name).resolve().parent)])
        check_space(space := load_space(name))
        print(yaml_text(space.written()), end="")


def _ui(study: str | None, port: int, tracking_uri: str | None) -> None:
    from rarefind.tracking.ui import open_ui

    open_ui(study, tracking_uri, port)


_WITHOUT_JSON: dict[str, Callable[..., None]] = {
    "predict": _predict,
    "report": _report,
    "spaces": _spaces,
    "ui": _ui,
}
