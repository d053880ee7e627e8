"""XGBoost's trees as arrays. For one row, walking them takes a fraction of XGBoost's own call."""

import json
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.trees import Trees

if TYPE_CHECKING:
    import xgboost


class OneRowTrees:
    """`Trees` knows only cuts in numbers, so a row is spelt out for it.

    First comes the row with its gaps below every cut, then with them above, and then for each set
    of levels that some split tests, whether the row is in it. Levels are numbered below 64.
    """

    @classmethod
    def of(cls, booster: xgboost.Booster) -> Self | None:
        """None for what is not a plain sum of trees, such as DART."""
        boosting = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
        is_plain = boosting["name"] == "gbtree" and "weight_drop" not in boosting["model"]
        trees = boosting["model"]["trees"] if is_plain else []
        zeros = np.zeros((1, booster.num_features()), np.float32)
        margins = booster.inplace_predict(zeros, predict_type="margin").ravel()
        if not trees or len(trees) != len(margins) * booster.num_boosted_rounds():
            return None
        return cls(trees, zeros, margins)

    def __init__(self, trees: list[dict[str, Any]], row: Array, margins: Array) -> None:
        """The `margins` of any one `row` show what XGBoost adds to its trees."""
        width, nodes, values = row.shape[1], [], []
        sets: dict[tuple[int, int], int] = {}
        for tree in trees:
            numbers = np.array(tree["split_conditions"], np.float32)  # At a leaf, its value.
            cuts = np.nextafter(numbers, np.float32(-np.inf))  # XGBoost goes left only below one.
            cells = np.add(tree["split_indices"], np.where(tree["default_left"], 0, width))
            spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
            for node, (start, size) in zip(tree["categories_nodes"], spans, strict=True):
                bits = sum(1 << level for level in tree["categories"][start : start + size])
                place = sets.setdefault((tree["split_indices"][node], bits), len(sets))
                cells[node], cuts[node] = 2 * width + place, 0.5
            nodes.append((tree["left_children"], tree["right_children"], cells, cuts))
            values.append(numbers)
        self._columns = np.array([column for column, _ in sets], int)
        self._bits = np.array([bits for _, bits in sets], np.uint64)
        baseline = np.zeros(len(margins))
        leaves = np.concatenate(values)[:, None]
        self._trees = Trees.of(nodes, leaves, 2 * width + len(sets), baseline)
        baseline += margins - self.scores(row)[0, -len(margins) :]

    def scores(self, row: Array) -> Array:
        cells = [np.fmax(row[0], -np.inf), np.fmin(row[0], np.inf)]
        if len(self._bits):
            cells.append(self._bits >> row.take(self._columns).astype(np.uint64) & 1)
        return self._trees.scores(np.concatenate(cells, dtype=np.float32)[None])
