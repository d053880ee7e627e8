"""The five papers under their own protocols, built from the public estimators.

Papers 1 and 5 resample before they split, which puts synthetic rows among the test rows. The
product cannot do that, so it is done only here. Each finished cell is printed as a line of JSON.
"""

import itertools
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from sklearn import metrics
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    StratifiedKFold,
    cross_val_score,
    cross_validate,
    train_test_split,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import rarefind
from common import DATA, options, tables
from rarefind.data.sources import read_frame


def as_numbers(file, target):
    """The papers read every column as a number, categories included."""
    frame = read_frame(file).astype("str").replace("?", np.nan)
    y = frame.pop(target).to_numpy()
    for name, cells in frame.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        frame[name] = (
            numbers if numbers.count() == cells.count() else pd.factorize(cells, sort=True)[0]
        )
    return frame.fillna(frame.mean()).to_numpy(float), y


def paper_1(data):
    bases = {
        "decision_tree": DecisionTreeClassifier(),
        "svm": SVC(),
        "random_forest": RandomForestClassifier(50),
    }
    published = pd.read_csv(data.parent / "published" / "boosted-ovo.csv")
    for row in published[published["method"] == "boosted_ovo_smote"].itertuples():
        X, y = as_numbers(data / "multiclass" / f"{row.dataset}.csv", "class")
        X, y = rarefind.SMOTE(k_neighbors=1, random_state=0).fit_resample(
            StandardScaler().fit_transform(X), y
        )
        model = rarefind.BoostedOneVsOneClassifier(
            bases[row.base], accuracy_threshold=row.accuracy_threshold, random_state=0
        )
        folds = StratifiedKFold(10, shuffle=True, random_state=0)
        f1 = cross_val_score(model, X, y, cv=folds, scoring="f1_macro", error_score="raise").mean()
        yield {"data": row.dataset, "base": row.base, "published": row.f1, "f1": f1}


def paper_2(data, shares=(0.2, 0.3, 0.4)):
    frame = pd.read_parquet(data / "fraud" / "creditcard.parquet")
    y = frame.pop("Class").to_numpy()
    X = StandardScaler().fit_transform(frame)
    samplers = {
        "under": rarefind.RandomUnderSampler,
        "over": rarefind.RandomOverSampler,
        "smote": rarefind.SMOTE,
    }
    learners = {"forest": RandomForestClassifier, "boosting": GradientBoostingClassifier}
    for share, learner, sampler in itertools.product(shares, learners, samplers):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=share, random_state=42)
        balanced = samplers[sampler](random_state=42).fit_resample(X_train, y_train)
        said = learners[learner](random_state=42).fit(*balanced).predict(X_test)
        yield {
            "test": share,
            "learner": learner,
            "resampler": sampler,
            "f1": metrics.f1_score(y_test, said),
        }


def paper_3(data):
    X, y = as_numbers(data / "phishing" / "phishing-websites.arff", "Result")
    X_train, X_test, y_train, y_test = train_test_split(X, y == "1", test_size=0.2, random_state=42)
    samplers = {
        "none": None,
        "smote_enn": rarefind.SMOTEENN(n_neighbors=1, kind_sel="mode", random_state=42),
        "smote_tomek": rarefind.SMOTETomek(random_state=42),
    }
    for name, sampler in samplers.items():
        balanced = sampler.fit_resample(X_train, y_train) if sampler else (X_train, y_train)
        model = XGBClassifier(n_estimators=100, max_depth=7, learning_rate=0.6, n_jobs=1).fit(
            *balanced
        )
        said = model.predict(X_test)
        yield {
            "resampler": name,
            "accuracy": metrics.accuracy_score(y_test, said),
            "f1": metrics.f1_score(y_test, said),
            "roc_auc": metrics.roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]),
            "gmean": geometric_mean_score(y_test, said),
        }


def paper_4(data):
    table = rarefind.features(data / "leaves", pooling="avg")
    X, y = table.filter(like="feature_"), table["class"]
    learners = {
        "svm": SVC(class_weight="balanced"),
        "random_forest": RandomForestClassifier(200, random_state=0, n_jobs=-1),
        "knn": KNeighborsClassifier(5),
    }
    folds, names = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        ("accuracy", "f1_weighted", "f1_macro"),
    )
    for learner, model in learners.items():
        found = cross_validate(
            make_pipeline(StandardScaler(), model), X, y, cv=folds, scoring=names
        )
        yield {"learner": learner} | {name: found[f"test_{name}"].mean() for name in names}


def paper_5(data):
    learners = {
        "random_forest": RandomForestClassifier(random_state=0),
        "logistic_regression": LogisticRegression(max_iter=300),
        "knn": KNeighborsClassifier(),
        "gradient_boosting": GradientBoostingClassifier(random_state=0),
    }
    samplers = {
        "none": None,
        "gan": rarefind.GANOverSampler(
            loss="bce", steps=10_000, checkpoint="least_loss", random_state=0
        ),
        "smote": rarefind.SMOTE(random_state=0),
        "near_miss": rarefind.NearMiss(),
    }
    for file, target in (table for table in tables(data) if table[0].parent.name == "defects"):
        X, y = as_numbers(file, target)
        X, y = StandardScaler().fit_transform(X), y == pd.Series(y).value_counts().idxmin()
        for name, sampler in samplers.items():
            rows, labels = sampler.fit_resample(X, y) if sampler else (X, y)
            X_train, X_test, y_train, y_test = train_test_split(
                rows, labels, test_size=0.2, stratify=labels, random_state=0
            )
            for learner, model in learners.items():
                said = model.fit(X_train, y_train).predict(X_test)
                scores = {
                    "accuracy": metrics.accuracy_score(y_test, said),
                    "f1": metrics.f1_score(y_test, said),
                }
                yield {"data": file.stem, "resampler": name, "learner": learner} | scores


if __name__ == "__main__":
    args = options(__doc__, paper=1, data=str(DATA))
    warnings.simplefilter("ignore")
    cells = []
    for cell in {1: paper_1, 2: paper_2, 3: paper_3, 4: paper_4, 5: paper_5}[args.paper](
        Path(args.data)
    ):
        print(json.dumps(cell), flush=True)
        cells.append(cell)
    if args.paper == 1:
        gaps = [abs(cell["f1"] - cell["published"]) for cell in cells]
        print(json.dumps({"median_absolute_difference": np.median(gaps)}))
