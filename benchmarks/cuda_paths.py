"""Run every CUDA path, check its answers against the CPU's, and time both.

It needs the `deep` extra, and no data or download. It exits with 1 if an answer differs, or if a
path fell back to the CPU. `--device cpu` puts the CPU on both sides, to try the checks themselves.
"""

import io
import itertools
import tempfile
from functools import cache

import numpy as np
import pandas as pd
import safetensors.torch
import timm
import torch
from PIL import Image
from scipy.special import expit, softmax
from scipy.stats import ks_2samp

import rarefind
from common import finish, options, timed
from rarefind import devices
from rarefind.features.images.backbones import POOLS
from rarefind.features.images.network import ImageNetwork
from rarefind.features.images.views import ImageView
from rarefind.features.pretrained.weights import Backbone
from rarefind.features.sentences.backbones import EMBEDDING, find_encoder
from rarefind.features.sentences.network import SentenceNetwork
from rarefind.features.sentences.views import TextView
from rarefind.methods.learners.xgboost import XGBoost, has_gpu
from stand_ins import save_encoder

COLUMNS = 50


@cache
def table(rows, classes):
    rng = np.random.default_rng(0)
    y = rng.choice(classes, rows, p=[0.85, *[0.15 / (classes - 1)] * (classes - 1)])
    X = rng.normal(size=(rows, COLUMNS)).astype(np.float32)
    X[np.arange(rows), y] += 2.5
    return X, y


def boosting(classes):
    def run(device, args):
        X, y = table(args.rows, classes)
        learner = XGBoost(n_estimators=50, max_depth=4, device=device)
        margins = learner.fit(X, y, np.where(y > 0, 3.0, 1.0)).decision_function(X)
        return expit(margins) if classes == 2 else softmax(margins, axis=1)

    return run, lambda found, expected: np.abs(found - expected).mean(), 0.01


def gan(loss):
    """A seed gives other random numbers on a GPU, so the rows' distributions are compared."""
    seeds = itertools.count()

    def run(device, args):
        X, y = table(4000, 2)
        sampler = rarefind.GANOverSampler(
            loss=loss, steps=args.steps, device=device, random_state=next(seeds)
        )
        return sampler.fit_resample(X[:, :5], y)[0][len(X) :]

    return run, lambda found, expected: ks_2samp(found, expected).statistic.mean(), 0.2


def images(name):
    @cache
    def network(device, size):
        torch.manual_seed(0)
        weights = safetensors.torch.save(timm.create_model(name).state_dict())
        backbone = Backbone(name, "random", np.frombuffer(weights, np.uint8))
        made = ImageNetwork(backbone, size, may_use_gpu=device == "cuda")
        if made.device != device:
            raise SystemExit(f"{name} fell back to the CPU.")
        return made

    def run(device, args):
        pools = network(device, args.size)(photos(args.images), ImageView(name, args.size, True), 1)
        return [pools[pool] for pool in POOLS]

    def relative_error(found, expected):
        pairs = zip(found, expected, strict=True)
        return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs)

    return run, relative_error, 0.1  # The CPU may use bfloat16, which keeps three digits.


@cache
def photos(count):
    rng, files = np.random.default_rng(0), [io.BytesIO() for _ in range(count)]
    for file in files:
        patches = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
        patches.resize((400, 300)).save(file, "JPEG")
    return [file.getvalue() for file in files]


@cache
def sentence_network(device):
    with tempfile.TemporaryDirectory() as folder:
        backbone = find_encoder(save_encoder(folder, map(str, range(1000)), width=384, layers=6))
    made = SentenceNetwork(backbone, may_use_gpu=device == "cuda")
    if made.device != device:
        raise SystemExit("The sentence encoder fell back to the CPU.")
    return made


def sentences(device, args):
    rng = np.random.default_rng(0)
    words = (rng.integers(1000, size=rng.integers(1, 80)) for _ in range(args.texts))
    texts = [" ".join(map(str, own)).encode() for own in words]
    return sentence_network(device)(texts, TextView("random"), 1)[EMBEDDING]


def farthest_row(found, expected):
    """As a share of how far different texts lie apart."""
    spread = np.linalg.norm(expected - expected.mean(axis=0), axis=1).mean()
    return np.linalg.norm(found - expected, axis=1).max() / spread


def search_on_ray(device, args):
    """The whole way: a GPU's share, a fit in a worker, and a stored model scored on the CPU."""
    X, y = table(args.rows, 2)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    space = {
        "grid": True,
        "resamplers": {"none": {}, "gan": {"steps": args.steps}},
        "learners": {"xgboost": {"n_estimators": 50, "max_depth": 4}},
    }
    settings = {"workers": 2, "folds": 3, "tracking_uri": "none", "progress": False}
    with tempfile.TemporaryDirectory() as folder:
        allowed = "auto" if device == "cuda" else "cpu"
        result = rarefind.search(
            frame, target="y", space=space, study=folder, device=allowed, **settings
        )
    expected = ["cpu", "gpu: XGBoost", "gpu: torch"] if device == "cuda" else ["cpu"]
    if result.devices != expected or result.trials["complete"] != 2:
        raise SystemExit(f"The search ran on {result.devices}: {result.trials} {result.notes}")
    return result.holdout["f1"]["value"]


# For each: how to run it on a device, how far apart two answers are, and how far they may be.
PATHS = {
    "xgboost_two_classes": boosting(2),
    "xgboost_many_classes": boosting(4),
    "gan_bce": gan("bce"),
    "gan_wgan_gp": gan("wgan_gp"),
    "images_convolutional": images("test_efficientnet.r160_in1k"),
    "images_transformer": images("test_vit.r160_in1k"),
    "sentences": (sentences, farthest_row, 0.1),
    "search_on_ray": (search_on_ray, lambda found, expected: abs(found - expected), 0.03),
}


def compare(path, args):
    run, distance, most = path
    if run is not search_on_ray:  # The first call loads kernels and weights.
        run(args.device, args), run("cpu", args)
    seconds, found = timed(run, args.device, args)
    cpu_seconds, expected = timed(run, "cpu", args)
    apart = float(distance(found, expected))
    return {"agrees": apart <= most, "apart": apart, "s": seconds, "cpu_s": cpu_seconds}


def main():
    sizes = {"rows": 100_000, "steps": 1500, "images": 512, "size": 224, "texts": 2000}
    args = options(__doc__, device="cuda", only="", **sizes)
    if args.device == "cuda" and (problem := devices.torch_problem()):
        raise SystemExit(f"torch cannot use a GPU: {problem}")
    if args.device == "cuda" and not has_gpu():
        raise SystemExit("XGBoost cannot use a GPU.")
    chosen = [name for name in PATHS if name.startswith(tuple(args.only.split(",")))]
    if not chosen:
        raise SystemExit(f"--only takes the starts of these names: {', '.join(PATHS)}")
    results = {name: compare(PATHS[name], args) for name in chosen}
    gpu = torch.cuda.get_device_name() if args.device == "cuda" else None
    finish(args, gpu=gpu, **results)
    return 0 if all(result["agrees"] for result in results.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
