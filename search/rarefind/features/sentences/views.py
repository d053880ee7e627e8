"""What is asked of a sentence encoder. This needs no torch."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from rarefind.config.plugins import require_extra
from rarefind.features.pretrained.views import View
from rarefind.features.pretrained.weights import Backbone

if TYPE_CHECKING:
    from rarefind.features.pretrained.network import FrozenNetwork

_RECIPE = 1  # Raise it when tokens or pooling change.
_CHARACTERS_READ = 5000  # More than any encoder has tokens for.


@dataclass(frozen=True)
class TextView(View):
    @property
    def recipe(self) -> str:
        return f"text-{_RECIPE}"

    def network(self, backbone: Backbone, *, may_use_gpu: bool) -> FrozenNetwork:
        return _network(backbone, may_use_gpu)


@lru_cache(maxsize=2)  # For a worker's next batch or a server's next request.
def _network(backbone: Backbone, may_use_gpu: bool) -> FrozenNetwork:
    require_extra("transformers", "A sentence encoder")
    from rarefind.features.sentences.network import SentenceNetwork

    return SentenceNetwork(backbone, may_use_gpu=may_use_gpu)


def content_of(text: str) -> bytes:
    """Line ends differ between files, and some tokenizers would tell them apart."""
    return " ".join(text[:_CHARACTERS_READ].split()).encode(errors="replace")
