"""What each part of the strategy adds, against random search from the same portfolio.

Each seed draws a few training rows from a real table, and tests on the others. The portfolio runs
once, and each variant goes on from it with the same computing, as the search's own formulas count
it, so no clock is read. Halving needs many rows, and gets whole tables. Differences are paired.
"""

import json
import math
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, log_loss
from sklearn.model_selection import train_test_split

import field_tables
import rarefind
from common import DATA, finish, options
from rarefind.strategy.adaptive import AdaptiveSearch

PARTS = ("tpe", "local_search", "growth", "pruning")
VARIANTS = {"all": (), **{f"no {part}": (part,) for part in PARTS}, "random": PARTS}
QUIET = {"trials": 10_000, "workers": 0, "tracking_uri": "none", "progress": False}


def strategy(without, seconds, *, portfolio_only=False):
    class Variant(AdaptiveSearch):
        """It stops after `seconds` of new trials."""

        def __init__(self, problem, *others):
            super().__init__(problem, *others)
            self.left, self.folds, self.is_live = seconds, len(problem.splits), False
            if "tpe" in without:  # With nothing to learn from, it draws at random.
                self._tpe.tell = lambda *_: None

        def tell(self, trial):
            super().tell(trial)
            if self.is_live:
                self.left -= self._cost(trial.config) * len(trial.glances) / self.folds

        def should_prune(self, *folds):
            return "pruning" not in without and super().should_prune(*folds)

        def _propose(self, only_planned):
            self.is_live, self._seconds_left = True, 1e9  # As with a `time` that is far off.
            return super()._propose(portfolio_only) if self.left > 0 else None

        def _fits(self, config, most):
            return super()._fits(config, min(most, self.left))

        def _growth(self):
            return None if "growth" in without else super()._growth()

        def _local_step(self, leaders, seed):
            if "local_search" in without:
                return self._sources.like(self._from_tpe(seed), self._leader)
            return super()._local_step(leaders, seed)

    return mock.patch("rarefind.study.search.AdaptiveSearch", Variant)


def judged(result, test, contest):
    chances = result.predict_proba(test)[
        :, list(map(str, result.model.classes_)).index(contest.positive)
    ]
    truth = test[contest.target].astype(str) == contest.positive
    return {
        "average_precision": average_precision_score(truth, chances),
        "log_loss_percent": 100 * np.log(log_loss(truth, chances)),
    }


def of_the_parts(contest, seed, folder, args):
    whole = contest.read("train")
    train, test = train_test_split(
        whole, train_size=args.rows, stratify=whole[contest.target], random_state=seed
    )
    test, first = test[:20_000], folder / "portfolio"
    with strategy(PARTS, math.inf, portfolio_only=True):
        result = rarefind.search(
            train, target=contest.target, holdout=0, seed=seed, study=first, **QUIET
        )
    yield "portfolio alone", judged(result, test, contest)
    for name, without in VARIANTS.items():
        with strategy(without, args.seconds):
            result = rarefind.resume(shutil.copytree(first, folder / name), **QUIET)
        yield name, judged(result, test, contest)
    with strategy((), 0):
        result = rarefind.resume(folder / "all", ensemble=False, **QUIET)
    yield "no ensemble", judged(result, test, contest)


def of_halving(contest, seed, folder, args):
    for name, fewest in (("all", 16_000), ("no halving", math.inf)):
        with (
            strategy((), args.seconds),
            mock.patch("rarefind.strategy.halving._FEWEST_ROWS_TO_SAMPLE", fewest),
        ):
            settings = {"target": contest.target, "holdout": 0, "seed": seed, **QUIET}
            result = rarefind.search(contest.read("train"), study=folder / name, **settings)
        yield name, judged(result, contest.read("test"), contest)


def rows(args):
    measure = of_halving if args.part == "halving" else of_the_parts
    contests = [c for c in field_tables.realistic(Path(args.data), None) if c.name in args.only]
    for seed in range(args.seeds):
        for contest in contests:
            with tempfile.TemporaryDirectory() as scratch:
                for variant, scores in measure(contest, seed, Path(scratch), args):
                    row = {"table": contest.name, "seed": seed, "variant": variant} | scores
                    print(json.dumps(row), file=sys.stderr, flush=True)
                    yield row


def paired(results):
    """Each variant against the whole strategy: the mean difference, and its standard error."""
    wide = pd.DataFrame(results).set_index(["variant", "table", "seed"])
    differences = (wide - wide.loc["all"]).drop("all", level="variant").groupby("variant")
    summary = differences.agg(["mean", "sem"]).round(4)
    return {variant: row.unstack().T.to_dict() for variant, row in summary.iterrows()}


if __name__ == "__main__":
    only = "online-shoppers,give-me-some-credit,ai4i-machine-failure,vehicle-claim-fraud"
    args = options(
        __doc__, data=str(DATA), part="others", only=only, seeds=3, rows=2000, seconds=10.0
    )
    warnings.simplefilter("ignore")
    finish(args, **paired(list(rows(args))))
