"""The default search on large tables: its wall clock, memory, trials and held-out F1.

`fraud` is the whole card table. The other cases are simulated: `rows` at one and ten times the
size, three `millions` of rows, `columns`, `classes`, 100,000 `levels` and 200,000 `texts`.
"""

import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

import rarefind
from common import FRAUD, finish, options, watched


def simulated(rows, columns=30, classes=2):
    shares = [0.98, 0.02] if classes == 2 else 0.96 ** np.arange(classes)
    X, y = make_classification(
        *(rows, columns),
        **{"n_informative": 14, "n_classes": classes, "weights": list(shares / np.sum(shares))},
        **{"flip_y": 0.002, "class_sep": 1.0 if classes == 2 else 3.0, "random_state": 0},
    )
    return pd.DataFrame(X.astype(np.float32)).add_prefix("x").assign(Class=y)


def with_levels(rows, levels):
    """A tenth of the shops have ten times the rate of the rare class."""
    rng, frame = np.random.default_rng(0), simulated(rows)
    risky = rng.random(rows) < np.where(frame["Class"], 0.53, 0.1)
    shops = np.empty(rows, int)
    for own, pool in ((risky, np.arange(levels // 10)), (~risky, np.arange(levels // 10, levels))):
        more = rng.choice(pool, own.sum() - len(pool))
        shops[own] = rng.permutation(np.concatenate([pool, more]))  # Every shop has a row.
    return frame.assign(shop=pd.Series(rng.permutation(levels)[shops]).map("shop {}".format))


def with_texts(rows, vocabulary=50_000):
    """Of 10 to 90 words by Zipf's law. In the rare class, one word in twelve is of 200 alarms."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("etaoinshrdlucmfwyp"), (vocabulary, 9))
    words = np.array(["".join(own[: rng.integers(3, 10)]) for own in letters], object)
    shares = 1 / np.arange(1, vocabulary + 1)
    labels, lengths = rng.random(rows) < 0.02, rng.integers(10, 91, rows)
    drawn = rng.choice(vocabulary, lengths.sum(), p=shares / shares.sum())
    is_alarm = np.repeat(labels, lengths) & (rng.random(len(drawn)) < 1 / 12)
    drawn[is_alarm] = rng.integers(2000, 2200, is_alarm.sum())
    texts = map(" ".join, np.split(words[drawn], lengths.cumsum()[:-1]))
    return pd.DataFrame({"message": list(texts), "Class": labels.astype(int)})


def cases(name, file):
    if name == "fraud":
        yield name, pd.read_parquet(file)
    elif name == "rows":
        yield from ((f"{rows} rows", simulated(rows)) for rows in (100_000, 1_000_000))
    else:
        makers = {
            "millions": lambda: simulated(3_000_000),
            "columns": lambda: simulated(5_000, columns=2_000),
            "classes": lambda: simulated(20_000, classes=100),
            "levels": lambda: with_levels(300_000, 100_000),
            "texts": lambda: with_texts(200_000),
        }
        yield name, makers[name]()


def searched(train, budget):
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(f"{folder}/train.parquet", index=False)
        flags = ["--target", "Class", "--study", f"{folder}/study", *budget.split()]
        command = [sys.executable, "-m", "rarefind", "run", f"{folder}/train.parquet", *flags]
        seconds, megabytes, _ = watched(command, stdout=subprocess.DEVNULL)
        result = rarefind.status(f"{folder}/study")
        return {
            "seconds": round(seconds, 1),
            "peak_mb": megabytes,
            "trials": result.trials,
            "seconds_per_trial": round(float(result.trials_frame()["seconds"].mean()), 2),
            "f1": round(result.holdout["f1"]["value"], 4),
            "members": [member["title"] for member in result.summary["model"]["members"]],
        }


if __name__ == "__main__":
    args = options(__doc__, cases="fraud", budget="--time 20s", data=str(FRAUD))
    tables = (case for name in args.cases.split(",") for case in cases(name, args.data))
    finish(args, **{name: searched(train, args.budget) for name, train in tables})
