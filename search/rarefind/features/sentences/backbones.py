"""Sentence encoders: their files, and what is asked of them. This needs no torch."""

import io
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, ZipInfo

from rarefind.config.plugins import require_extra
from rarefind.errors import InputError
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone, download, downloaded_before, not_fetched

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

# As sentence-transformers saves a model. A backbone's weights are a zip archive of these.
FILES = (
    *("config.json", "1_Pooling/config.json", "sentence_bert_config.json"),
    *("tokenizer.json", "model.safetensors"),
)
EMBEDDING = "embedding"  # The one pooling.
_RECIPE = 1  # Raise it when tokens or pooling change.
_CHARACTERS_READ = 5000  # More than any encoder has tokens for.


@dataclass(frozen=True)
class TextView(View):
    @property
    def recipe(self) -> str:
        return f"text-{_RECIPE}"

    def network(self, backbone: Backbone, *, may_use_gpu: bool) -> "FrozenNetwork":
        return _network(backbone, may_use_gpu)


@lru_cache(maxsize=2)  # For a worker's next batch or a server's next request.
def _network(backbone: Backbone, may_use_gpu: bool) -> "FrozenNetwork":
    require_extra("transformers", "A sentence encoder")
    from rarefind.features.sentences.network import SentenceNetwork

    return SentenceNetwork(backbone, may_use_gpu=may_use_gpu)


def content_of(text: str) -> bytes:
    """Line ends differ between files, and some tokenizers would tell them apart."""
    return " ".join(text[:_CHARACTERS_READ].split()).encode(errors="replace")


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
