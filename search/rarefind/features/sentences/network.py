"""Run a frozen sentence encoder over texts."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer
from torch.nn.utils.rnn import pad_sequence

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.features.pretrained.network import FrozenNetwork
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.sentences.backbones import EMBEDDING, FILES, files_of

_BATCHES = {"cpu": 8, "cuda": 256}
_USUAL_TOKENS, _MOST_TOKENS = 256, 512
_NAMING_CODE = ("_implementation", "_implementation_internal", "auto_map", "quantization_config")


class SentenceNetwork(FrozenNetwork):
    def __init__(self, backbone: Backbone, *, may_use_gpu: bool) -> None:
        try:
            *documents, tokenizer, weights = map(files_of(backbone).__getitem__, FILES)
            config, pooling, limits = map(json.loads, documents)
            module, self._tokenizer = _pretrained(config, weights), Tokenizer.from_buffer(tokenizer)
        except Exception as error:  # Each of three libraries has errors of its own.
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"The files of {backbone.name} do not load: {reason}") from None
        tokens = min(limits.get("max_seq_length") or _USUAL_TOKENS, _MOST_TOKENS)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(tokens)
        self._padding = config.get("pad_token_id") or 0
        self._takes_first = pooling.get("pooling_mode_cls_token") or "cls" in pooling.values()
        longest = self._decoded(b"a " * tokens, View(backbone.name))
        super().__init__(backbone.name, module, _BATCHES, longest, may_use_gpu=may_use_gpu)

    def __call__(self, contents: Sequence[bytes], view: View, threads: int) -> Pools:
        order = np.argsort([*map(len, contents)])  # Like lengths need little padding.
        found = super().__call__([contents[at] for at in order.tolist()], view, threads)
        return {EMBEDDING: found[EMBEDDING][np.argsort(order)]}

    def _decoded(self, content: bytes, view: View) -> Array:
        return np.array(self._tokenizer.encode(content.decode()).ids or [self._padding])

    def _forward(self, items: Sequence[Array]) -> dict[str, torch.Tensor]:
        rows = [*map(torch.from_numpy, items)]
        ids = pad_sequence(rows, True, self._padding).to(self.device)
        is_token = pad_sequence([*map(torch.ones_like, rows)], True).to(self.device)
        states = self._module(input_ids=ids, attention_mask=is_token).last_hidden_state.float()
        pooled = states[:, 0] if self._takes_first else (states * is_token[..., None]).sum(dim=1)
        return {EMBEDDING: torch.nn.functional.normalize(pooled)}


def _pretrained(config: dict[str, object], weights: bytes) -> torch.nn.Module:
    """Only as one of transformers' own classes, since a model file must not name code to run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    plain = {key: value for key, value in config.items() if not key.endswith(_NAMING_CODE)}
    described = transformers.AutoConfig.for_model(str(plain.pop("model_type")), **plain)
    kind: Any = transformers.MODEL_MAPPING[type(described)]
    with torch.random.fork_rng(devices=[]):
        module, loading = kind.from_pretrained(
            None,
            config=described,
            state_dict=safetensors.torch.load(weights),
            dtype=torch.float32,
            output_loading_info=True,
        )
    # It leaves a missing layer random. The pooler is one that nothing here reads.
    if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"there are no weights for {missing[0]}")
    return module
