"""Generated photos, and a tiny backbone that needs no download."""

from pathlib import Path

import numpy as np
from PIL import Image

BACKBONE = "test_resnet.r160_in1k"
SPACE = {
    "images": {"backbone": BACKBONE, "size": 64, "pooling": ["head", "avg+max"], "flip": False},
    "resamplers": {"none": {}, "class_weights": {}},
    "learners": {"logistic_regression": {"C": [0.1, 1.0]}},
}
TINTS = {"healthy": (0.2, 0.9, 0.2), "rust": (0.9, 0.4, 0.1), "mould": (0.3, 0.3, 0.9)}


def picture(seed, tint=(1, 1, 1), size=(96, 80)):
    blobs = np.random.default_rng(seed).random((7, 7, 1)) * 0.7 + 0.3
    small = Image.fromarray((blobs * tint * 255).astype(np.uint8))
    return small.resize(size, Image.Resampling.BICUBIC)


def photo_folder(folder="photos", sizes=(40, 14, 12), first=0):
    seeds = iter(range(first, first + sum(sizes)))
    for (name, tint), count in zip(TINTS.items(), sizes, strict=False):
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for _, seed in zip(range(count), seeds, strict=False):
            picture(seed, tint).save(Path(folder, name, f"{seed}.jpg"), quality=92)
    return Path(folder)


def save_weights(folder, name=BACKBONE, seed=0):
    import safetensors.torch
    import timm
    import torch

    torch.manual_seed(seed)
    model = timm.create_model(name)
    for (
        key,
        tensor,
    ) in model.state_dict().items():  # Or batch norm and some blocks would do nothing.
        if tensor.ndim == 1 and tensor.is_floating_point():
            tensor.uniform_(*((0.7, 1.3) if key.endswith(("var", "weight")) else (-0.1, 0.1)))
    Path(folder).mkdir(exist_ok=True)
    safetensors.torch.save_file(model.state_dict(), file := Path(folder, f"{name}.safetensors"))
    return file
