"""Images per second from files to features, against the plain timm loop.

The loop runs float32 in batches of 32 from a DataLoader, which has worker processes on a GPU.
Both sides are warmed up first and use no cache. This needs neither Ray nor MLflow.
"""

import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

from common import DATA, finish, options, timed
from rarefind import TimmFeatures, allocation

SIZE = 224


class Files(torch.utils.data.Dataset):
    def __init__(self, paths, transform):
        self.paths, self.transform = paths, transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def plain_loop(backbone, device):
    model = timm.create_model(backbone, pretrained=True, num_classes=0).eval().to(device)
    config = timm.data.resolve_data_config({"input_size": (3, SIZE, SIZE)}, model=model)
    transform = timm.data.create_transform(**config)
    workers = min(allocation.cores(), 8) if device == "cuda" else 0

    def features(paths):
        loader = torch.utils.data.DataLoader(Files(paths, transform), 32, num_workers=workers)
        with torch.no_grad():
            return torch.cat([model(batch.to(device)).cpu() for batch in loader]).numpy()

    return features


def photos(folder, count, scratch):
    """Without the data, crops of the two photos that come with scikit-learn."""
    if found := sorted(Path(folder).rglob("*.jpg")):
        return found[:: max(len(found) // count, 1)][:count]
    from sklearn.datasets import load_sample_images

    rng, wholes = np.random.default_rng(0), load_sample_images().images
    for index in range(count):
        top, left = rng.integers(170), rng.integers(380)
        crop = wholes[index % 2][top : top + 256, left : left + 256]
        Image.fromarray(crop).save(f"{scratch}/{index}.jpg", quality=85)
    return sorted(Path(scratch).iterdir())


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    args = options(
        __doc__,
        data=str(DATA / "leaves"),
        backbone="efficientnet_b3.ra2_in1k",
        images=1400 if device == "cuda" else 256,
    )
    with tempfile.TemporaryDirectory() as scratch:
        paths = photos(args.data, args.images, scratch)
        ways = plain_loop(args.backbone, device), TimmFeatures(args.backbone, cache=False).transform
        for way in ways:
            way(paths[:128] if device == "cuda" else paths[:32])
        (plain, expected), (ours, found) = (timed(way, paths) for way in ways)
    lengths = np.linalg.norm(expected, axis=1) * np.linalg.norm(found, axis=1)
    finish(
        args,
        speedup=plain / ours,
        rarefind_per_second=len(paths) / ours,
        plain_per_second=len(paths) / plain,
        least_cosine=float(((expected * found).sum(axis=1) / lengths).min()),
        device=device,
    )
