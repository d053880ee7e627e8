"""The default search against plain XGBoost with a tuned cut, on six splits of the fraud table.

With `--splits paper`, they are the three of paper 2. For one core, run it under `taskset -c 0`.
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import cross_val_predict, train_test_split
from xgboost import XGBClassifier

import field
from common import FRAUD, finish, options
from field_tables import Contest


def with_rarefind(train, test, seconds):
    with tempfile.TemporaryDirectory() as name:
        unlabelled, out = Path(name, "test.parquet"), Path(name, "out.parquet")
        train.to_parquet(Path(name, "train.parquet"), index=False)
        test.drop(columns="Class").to_parquet(unlabelled, index=False)
        field.with_rarefind(
            Contest("fraud", "table", Path(name), "Class"), unlabelled, out, seconds
        )
        return pd.read_parquet(out)


def with_xgboost(train, test, _):
    """Its cut has the best F1 over three folds of the training rows.

    Started from the rare class's own rate, as by default, it diverges on this table.
    """
    X, y = train.drop(columns="Class"), train["Class"].astype(int)
    chances = cross_val_predict(XGBClassifier(base_score=0.5), X, y, cv=3, method="predict_proba")[
        :, 1
    ]
    precision, recall, cuts = precision_recall_curve(y, chances)
    cut = cuts[(precision * recall / (precision + recall + 1e-12))[:-1].argmax()]
    chances = XGBClassifier(base_score=0.5).fit(X, y).predict_proba(test[X.columns])[:, 1]
    return pd.DataFrame({"proba_1": chances, "prediction": (chances >= cut).astype(int)})


def splits(frame, kind):
    if kind == "paper":
        return (train_test_split(frame, test_size=s, random_state=42) for s in (0.2, 0.3, 0.4))
    return (
        train_test_split(frame, test_size=0.3, stratify=frame["Class"], random_state=seed)
        for seed in range(6)
    )


def rows(args):
    for split, (train, test) in enumerate(splits(pd.read_parquet(args.data), args.splits)):
        for name in args.entrants.split(","):
            answers = {"rarefind": with_rarefind, "xgboost": with_xgboost}[name](
                train, test, args.time
            )
            row = {"entrant": name} | field.scores(test["Class"].astype(str), answers, "1")
            print(json.dumps(row | {"split": split}), file=sys.stderr, flush=True)
            yield row


if __name__ == "__main__":
    args = options(
        __doc__, data=str(FRAUD), splits="seeded", time="60", entrants="rarefind,xgboost"
    )
    finish(args, **pd.DataFrame(rows(args)).groupby("entrant").mean().round(4).T.to_dict())
