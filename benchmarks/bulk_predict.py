"""`rarefind predict` on a million rows, file to file, against its member models called directly.

The baseline is a process that reads the whole table, has each fold of each member prepare and
score it, on all cores, and writes the mean. It does no calibration, rule or checking of columns.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import rarefind
from common import FRAUD, finish, options, watched
from rarefind.features.fitted import Inputs, widened

ROWS_PER_CALL = 50_000


def directly(study, table, out):
    model = rarefind.load(study)
    values = pd.read_parquet(table, columns=model.input_names).to_numpy(float)
    folds = [fold for member in model.members for fold in member.folds]

    def scores(fold, rows=values):
        pieces = np.array_split(rows, len(rows) // ROWS_PER_CALL + 1)
        wide = (widened(Inputs(piece), fold.transforms) for piece in pieces)
        return np.vstack([fold.predictor.scores(fold.preparation.transform(p)) for p in wide])

    for fold in folds:  # Imports, which are unsafe from two threads.
        scores(fold, values[:1])
    with ThreadPoolExecutor(rarefind.allocation.cores()) as pool:
        pd.DataFrame(sum(pool.map(scores, folds)) / len(folds)).add_prefix("p").to_parquet(out)


def rows(file):
    if Path(file).exists():
        return pd.read_parquet(file)
    from sklearn.datasets import make_classification

    X, y = make_classification(100_000, 30, n_informative=10, weights=[0.99], random_state=0)
    return pd.DataFrame(X).add_prefix("V").assign(Class=y)


if __name__ == "__main__":
    if sys.argv[1:2] == ["directly"]:
        sys.exit(directly(*sys.argv[2:]))
    args = options(__doc__, data=str(FRAUD), rows=1_000_000, trials=6)
    with tempfile.TemporaryDirectory() as folder:
        study, table, out = (f"{folder}/{name}" for name in ("study", "in.parquet", "out.parquet"))
        frame = rows(args.data)
        settings = {"trials": args.trials, "tracking_uri": "none", "progress": False}
        result = rarefind.search(frame, target="Class", study=study, **settings)
        frame.sample(args.rows, replace=True, random_state=0).to_parquet(table, index=False)
        ours = watched([sys.executable, "-m", "rarefind", "predict", study, table, "--out", out])
        theirs = watched([sys.executable, __file__, "directly", study, table, out])
    finish(
        args,
        speedup=theirs[0] / ours[0],
        **{"rarefind_seconds": ours[0], "direct_seconds": theirs[0]},
        **{"rarefind_mb": ours[2], "direct_mb": theirs[2]},
        members=[member["title"] for member in result.summary["model"]["members"]],
    )
