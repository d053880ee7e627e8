"""Trees as plain arrays, whichever library grew them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarefind.arrays import Array
from rarefind.methods.learners.predictor import VOTE_FLOOR, Predictor, by_class
from rarefind.methods.learners.tree_walker import Nodes, TreeWalker
from rarefind.methods.method import Work

_ROWS_AT_A_TIME = 20_000
_MOST_LEAVES_TO_GATHER = 2000


@dataclass(frozen=True)
class Trees(Predictor):
    """Trees that vote with class shares or, given a `baseline`, add to one class's margin each."""

    starts: Array  # Each tree's first node, and the total at the end.
    left: Array  # -1 at a leaf.
    right: Array
    feature: Array
    threshold: Array
    values: Any  # Nodes by outputs. For many classes, a sparse array.
    width: int
    baseline: Array | None = None

    @classmethod
    def of(
        cls, nodes: Sequence[Nodes], values: Any, width: int, baseline: Array | None = None
    ) -> Self:
        left, right, feature, threshold = map(np.concatenate, zip(*nodes, strict=True))
        return cls(
            starts=np.cumsum([0, *(len(tree[0]) for tree in nodes)]),
            left=left.astype(np.int32),
            right=right.astype(np.int32),
            feature=feature.astype(np.int32),
            threshold=threshold,
            values=values,
            width=width,
            baseline=baseline,
        )

    def scores(self, X: Array) -> Array:
        if len(X) == 1 and self.baseline is not None:
            reached = self.values.take(self._walker.walk(X)).reshape(-1, len(self.baseline))
            return by_class((reached.sum(axis=0, dtype=float) + self.baseline)[None])
        sums = np.zeros((len(X), self._outputs.shape[1]))
        for start in range(0, len(X), _ROWS_AT_A_TIME):
            rows = slice(start, start + _ROWS_AT_A_TIME)
            for leaves in self._walker.leaves(X[rows]):
                sums[rows] += self._sums(leaves)
        if self.baseline is None:
            return np.log(sums / (len(self.starts) - 1) + VOTE_FLOOR)
        return by_class(sums + self.baseline)

    def packages(self) -> set[str]:
        return {"scipy", "xgboost"}

    def _sums(self, leaves: Array) -> Array:
        """Rows by outputs, from rows by trees."""
        if leaves.size <= _MOST_LEAVES_TO_GATHER and isinstance(self._outputs, np.ndarray):
            return self._outputs.take(leaves, axis=0).sum(axis=1)
        from scipy.sparse import csr_array, issparse

        rows, trees = leaves.shape
        ends = np.arange(0, leaves.size + 1, trees, dtype=np.int32)
        reached = csr_array((np.ones(leaves.size), leaves.ravel(), ends), (rows, len(self.left)))
        sums = reached @ self._outputs
        return sums.toarray() if issparse(sums) else sums

    @cached_property
    def _outputs(self) -> Any:
        """What each node adds to each output. Boosted trees take the outputs in turn."""
        if self.baseline is None or len(self.baseline) == 1:
            return self.values.astype(float)
        from scipy.sparse import csr_array

        sizes, nodes, outputs = np.diff(self.starts), len(self.left), len(self.baseline)
        output = np.repeat(np.arange(len(sizes)) % outputs, sizes)
        return csr_array((self.values[:, 0], output, np.arange(nodes + 1)), (nodes, outputs))

    @cached_property
    def _walker(self) -> TreeWalker:
        nodes = self.left, self.right, self.feature, self.threshold
        return TreeWalker(self.starts, nodes, self.width)


def nodes_of(learner: Any) -> Nodes:
    """Those of one of scikit-learn's trees."""
    tree = learner.tree_
    return tree.children_left, tree.children_right, tree.feature, tree.threshold


def walking_cost(work: Work, trees: str, seconds: float) -> float:
    return seconds * work.get(trees, 100) * work.outputs**0.5


def boosting_cost(work: Work, rounds: float, most_leaves: float, per_leaf: float) -> float:
    leaves = min(2 ** work.get("max_depth", 6), most_leaves, 2 + work.rows / 50)
    passes = work.rows * (4e-8 + 5e-10 * work.width * math.log2(leaves + 1))
    return rounds * work.outputs * (1.5e-4 + passes + leaves * per_leaf)
