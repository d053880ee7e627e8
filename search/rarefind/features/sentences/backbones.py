"""Find the files of a sentence encoder."""

import io
from functools import cache
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from rarefind.config.plugins import require_extra
from rarefind.errors import InputError
from rarefind.features.pretrained.weights import Backbone, download, downloaded_before, not_fetched

# As sentence-transformers saves a model. A backbone's weights are a zip archive of these.
FILES = (
    *("config.json", "1_Pooling/config.json", "sentence_bert_config.json"),
    *("tokenizer.json", "model.safetensors"),
)
EMBEDDING = "embedding"  # The one pooling.


def full_name(name: str) -> str:
    """A name on the hub as it is, and a folder as a path that holds from anywhere."""
    folder = Path(name).expanduser()
    return str(folder.absolute()) if name.startswith((".", "~")) or folder.is_dir() else name


def find_encoder(name: str, place: str | Path | None = None) -> Backbone:
    """From the folder `place`, or else the folder or the model on the hub that it names."""
    require_extra("transformers", "A sentence encoder")
    if place is not None and Path(place, Path(name).name).expanduser().is_dir():
        files = _in_folder(Path(place, Path(name).name).expanduser())
    elif Path(full_name(name)).is_absolute():
        files = _in_folder(Path(full_name(name)))
    elif place is not None:
        raise not_fetched(name, Path(place))
    else:
        files = [downloaded_before(name, file) or download(name, name, file) for file in FILES]
    return _packed(name, tuple(files), tuple(file.stat().st_mtime_ns for file in files))


def files_of(backbone: Backbone) -> dict[str, bytes]:
    with ZipFile(io.BytesIO(backbone.weights.data)) as archive:
        return {file: archive.read(file) for file in FILES}


def _in_folder(folder: Path) -> list[Path]:
    for file in FILES:
        if not (folder / file).is_file():
            raise InputError(
                f"{folder} has no {file}, so it is not a sentence encoder as "
                "sentence-transformers saves one."
            )
    return [folder / file for file in FILES]


@cache
def _packed(name: str, files: tuple[Path, ...], _versions: tuple[int, ...]) -> Backbone:
    with ZipFile(content := io.BytesIO(), "w") as archive:
        for entry, file in zip(FILES, files, strict=True):
            archive.writestr(ZipInfo(entry), file.read_bytes())  # With no date, for the digest.
    return Backbone.of(name, content.getvalue())
