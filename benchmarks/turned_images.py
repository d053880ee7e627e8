"""Nested macro F1 on leaves with turned copies of the rare images, and at a larger size."""

import json
import sys
import tempfile

import pandas as pd

import rarefind
from common import DATA, finish, options

VARIANTS = {
    "plain": {"size": 224, "turns": False},
    "turns": {"size": 224, "turns": True},
    "336 px": {"size": 336, "turns": False},
    "336 px, turns": {"size": 336, "turns": True},
}


def nested(args, variant, seed):
    images = {"backbone": "vit_small_patch14_dinov2.lvd142m", "pooling": "head+mid", "flip": False}
    with tempfile.TemporaryDirectory() as folder:
        found = rarefind.search(
            args.data,
            space={"extends": "images", "images": images | VARIANTS[variant]},
            **{"holdout": 0, "nested": 5, "folds": 5, "trials": args.trials, "seed": seed},
            **{"study": f"{folder}/study", "workers": 0, "tracking_uri": "none", "progress": False},
        ).nested
    row = {"variant": variant} | {name: found[name]["mean"] for name in ("f1", "average_precision")}
    print(json.dumps(row | {"seed": seed}), file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    args = options(__doc__, data=str(DATA / "leaves"), seeds=3, trials=2)
    rows = [nested(args, variant, seed) for seed in range(args.seeds) for variant in VARIANTS]
    finish(args, **pd.DataFrame(rows).groupby("variant").mean().round(3).T.to_dict())
