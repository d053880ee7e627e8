"""Run a frozen timm network over images."""

import math
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image

from rarefind.arrays import Array
from rarefind.data import image_files
from rarefind.errors import InputError
from rarefind.features.images.backbones import POOLS, pretrained_config
from rarefind.features.pretrained.network import FrozenNetwork
from rarefind.features.pretrained.views import Pools, View
from rarefind.features.pretrained.weights import Backbone

if TYPE_CHECKING:
    from rarefind.features.images.views import ImageView

# On a CPU, a batch whose activations stay in the cache is several times faster than a large one.
_PIXELS_PER_BATCH = {"cpu": 4 * 224**2, "cuda": 128 * 224**2}
_MIDDLE = 0.6  # Of the way through a network, where it still tells textures apart.


class ImageNetwork(FrozenNetwork):
    def __init__(self, backbone: Backbone, size: int, *, may_use_gpu: bool) -> None:
        model, self._size = _pretrained(backbone, size), size
        self._config = timm.data.resolve_data_config({}, model=model)
        super().__init__(
            f"{backbone.name} at {size} px",
            _Pooled(model.to(memory_format=torch.channels_last), self._config),
            {device: max(pixels // size**2, 1) for device, pixels in _PIXELS_PER_BATCH.items()},
            np.zeros((size, size, 3), np.uint8),
            may_use_gpu=may_use_gpu,
        )

    def __call__(self, contents: Sequence[bytes], view: View, threads: int) -> Pools:
        with image_files.quietly():
            return super().__call__(contents, view, threads)

    def _decoded(self, content: bytes, view: View) -> Array:
        """timm's own evaluation transform, as one resize of just the part that it keeps."""
        size, outer = self._size, math.floor(self._size / self._config["crop_pct"])
        image = image_files.decoded(content, outer)
        scaled = [outer, outer]
        if self._config["crop_mode"] != "squash":
            scaled = [int(outer * side / min(image.size)) for side in image.size]
        starts = [round((side - size) / 2) for side in scaled]
        left, top, right, bottom = (
            min((start + offset) * side / new, side)
            for offset in (0, size)
            for start, side, new in zip(starts, image.size, scaled, strict=True)
        )
        how = Image.Resampling[self._config["interpolation"].upper()]
        pixels = np.asarray(image.resize((size, size), how, (left, top, right, bottom), 3.0))
        return cast("ImageView", view).oriented(pixels)

    def _forward(self, items: Sequence[Array]) -> dict[str, torch.Tensor]:
        batch = torch.from_numpy(np.stack(items)).to(self.device)
        return dict(zip(POOLS, self._module(batch), strict=True))


class _Pooled(torch.nn.Module):
    """From bytes of pixels to each of `POOLS`."""

    def __init__(self, model: Any, config: dict[str, Any]) -> None:
        super().__init__()
        self.model = model
        self.mean = torch.nn.Buffer(255 * torch.tensor(config["mean"]))
        self.std = torch.nn.Buffer(255 * torch.tensor(config["std"]))
        self._seen = seen = threading.local()
        stages = getattr(model, "feature_info", [])
        if stages := getattr(stages, "info", stages):
            with suppress(AttributeError):
                middle = model.get_submodule(stages[int(_MIDDLE * len(stages))]["module"])
                middle.register_forward_hook(lambda *call: setattr(seen, "middle", call[-1]))

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, ...]:
        last = self.model.forward_features(((pixels - self.mean) / self.std).permute(0, 3, 1, 2))
        head = self.model.forward_head(last, pre_logits=True).flatten(1)
        places, middle = (
            self._places(last, head),
            self._places(vars(self._seen).pop("middle", None), head),
        )
        # A few places with huge values would otherwise make up the whole mean.
        middle = torch.nn.functional.normalize(middle - middle.mean(dim=2, keepdim=True), dim=2)
        return head, places.mean(dim=1), places.amax(dim=1), middle.mean(dim=1)

    def _places(self, layer: Any, head: torch.Tensor) -> torch.Tensor:
        """Images by places by channels. A layer of several branches is replaced by the head."""
        if not isinstance(layer, torch.Tensor):
            return head[:, None]
        if layer.ndim == 3:
            return layer[:, getattr(self.model, "num_prefix_tokens", 0) :]
        if getattr(self.model, "output_fmt", "NCHW") == "NHWC":
            return layer.flatten(1, 2)
        return layer.flatten(2).transpose(1, 2)


def _pretrained(backbone: Backbone, size: int) -> Any:
    """timm leaves missing layers random when it drops a classifier, so that is dropped here."""
    config = pretrained_config(backbone.name)
    heads = [config.classifier] if isinstance(config.classifier, str) else config.classifier or ()
    dropped = tuple(f"{head}." for head in heads)
    sized: dict[str, Any] = {"img_size": size} if config.fixed_input_size else {}
    try:
        tensors = safetensors.torch.load(backbone.weights.tobytes())
        if not (kept := {k: t for k, t in tensors.items() if not k.startswith(dropped)}):
            raise ValueError("it holds no layers")
        overlay = {"state_dict": kept, "num_classes": 0, "label_offset": 0}
        with warnings.catch_warnings(action="ignore"), torch.random.fork_rng(devices=[]):
            return timm.create_model(
                backbone.name, True, pretrained_cfg_overlay=overlay, num_classes=0, **sized
            )
    except (RuntimeError, ValueError, KeyError, safetensors.SafetensorError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"The weights do not fit {backbone.name} at {size} px "
            f"(its own size is {config.input_size[-1]}): {reason}"
        ) from None
