"""Find the leaves that rows reach, with no private interface of any library.

A few rows walk all trees at once in NumPy. Many need compiled code, and scikit-learn has no public
way to rebuild a tree from arrays. XGBoost reads any trees in its documented model format, so each
tree becomes one of its outputs, and each leaf's value is its node's number.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array

if TYPE_CHECKING:
    import xgboost

# Left and right children (left is -1 at a leaf), features and thresholds.
Nodes = tuple[Array, Array, Array, Array]

_MOST_ROWS_IN_NUMPY = 400
_LEVELS_BETWEEN_CHECKS = 5
_NODES_IN_CACHE, _FEWEST_TREES_AT_A_TIME = 25_000, 4
_ONE_THREAD = {"nthread": 1}  # A model gives each fold a thread of its own.
_ROOTS_PARENT = 2**31 - 1
_UBJSON_TYPES = {np.float32: b"d", np.int32: b"l", np.int64: b"L", np.uint8: b"U"}


class TreeWalker:
    """A row goes left where its value is at most the threshold, as in scikit-learn."""

    def __init__(self, starts: Array, nodes: Nodes, width: int) -> None:
        self._roots, self._nodes, self._width = starts[:-1].astype(int), nodes, width
        left, right, feature, self._threshold = nodes
        roots, own = np.repeat(self._roots, np.diff(starts)), np.arange(len(left))
        self._is_leaf, children = left == -1, np.stack([left, right]) + roots
        inside = (children > own) & (children < np.repeat(starts[1:], np.diff(starts)))
        sound = self._is_leaf | (inside.all(axis=0) & (feature >= 0) & (feature < width))
        # The compiled walk checks no bounds, and these arrays may come from any file.
        named = np.concatenate([self._roots, children[:, ~self._is_leaf].ravel()])
        if not sound.all() or len(named) != len(own) or (np.bincount(named) != 1).any():
            raise ValueError("The model's trees are damaged.")
        # A leaf leads to itself, so that all rows can take the same number of steps.
        self._next = np.where(self._is_leaf, own, children).T.ravel()
        self._feature = np.where(self._is_leaf, 0, feature).astype(int)

    def leaves(self, X: Array) -> Iterator[Array]:
        """Rows by some trees at a time: the node reached, numbered through all trees."""
        if len(X) <= _MOST_ROWS_IN_NUMPY:
            yield self.walk(X)
            return
        X = self._checked(X)
        for first_node, booster in self._boosters.items():
            found = booster.inplace_predict(X, predict_type="margin")
            yield found.astype(np.int32).reshape(len(X), -1) + first_node

    def walk(self, X: Array) -> Array:
        """A few rows by all trees."""
        X, at, row_starts = self._checked(X).astype(self._threshold.dtype), self._roots, None
        if len(X) != 1:
            at = np.tile(at, len(X))
            row_starts = np.repeat(np.arange(len(X)) * self._width, len(self._roots))
        for level in range(1, self._depth + 1):
            cells = self._feature.take(at)
            cells = X.take(cells if row_starts is None else row_starts + cells)
            at = self._next.take(at + at + (cells > self._threshold.take(at)))
            if level % _LEVELS_BETWEEN_CHECKS == 0 and self._is_leaf.take(at).all():
                break
        return at.reshape(len(X), len(self._roots))

    def _checked(self, X: Array) -> Array:
        if X.shape[1] != self._width:
            raise ValueError(f"These trees take {self._width} columns, not {X.shape[1]}.")
        return np.ascontiguousarray(X, np.float32)

    @cached_property
    def _depth(self) -> int:
        depth, level = 0, self._roots
        while len(splits := level[~self._is_leaf[level]]):
            depth, level = depth + 1, self._next.reshape(-1, 2)[splits].ravel()
        return depth

    @cached_property
    def _boosters(self) -> dict[int, xgboost.Booster]:
        """Each takes a few rows at a time through all its trees, so they should fit the cache."""
        import xgboost

        columns = *self._nodes[:3], _cuts(self._threshold)
        by_tree = zip(*(np.split(column, self._roots[1:]) for column in columns), strict=True)
        trees, boosters = list(zip(self._roots, by_tree, strict=True)), {}
        step = max(_NODES_IN_CACHE * len(trees) // len(self._is_leaf), _FEWEST_TREES_AT_A_TIME)
        for start in range(0, len(trees), step):
            first, some = int(self._roots[start]), enumerate(trees[start : start + step])
            written = [_tree(at, root - first, self._width, *own) for at, (root, own) in some]
            content = bytearray(_ubjson(_model(written, self._width)))
            boosters[first] = xgboost.Booster(_ONE_THREAD, model_file=content)
        return boosters


def _cuts(thresholds: Array) -> Array:
    """The least single-precision number above each, as XGBoost goes left only below a cut."""
    nearest = thresholds.clip(-1e38, 1e38).astype(np.float32)
    return np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))


def _tree(
    number: int, root: int, width: int, left: Array, right: Array, feature: Array, cut: Array
) -> dict[str, object]:
    """XGBoost wants siblings side by side, so the k-th split's children become 2k+1 and 2k+2."""
    is_split, size = left != -1, len(left)
    order = np.zeros(size, np.int32)  # The old number of each new node.
    order[1::2], order[2::2] = left[is_split], right[is_split]
    new_left = np.where(is_split, 2 * np.cumsum(is_split, dtype=np.int32) - 1, -1)[order]
    splits = is_split[order]
    parents = np.full(size, _ROOTS_PARENT, np.int32)
    parents[new_left[splits]] = parents[new_left[splits] + 1] = np.flatnonzero(splits)
    counts = {"num_nodes": size, "num_feature": width, "num_deleted": 0, "size_leaf_vector": 1}
    return {
        "id": number,
        "tree_param": {name: str(count) for name, count in counts.items()},
        "left_children": new_left,
        "right_children": new_left + splits,
        "parents": parents,
        "split_indices": feature[order] * splits,
        "split_conditions": np.where(splits, cut[order], root + order).astype(np.float32),
        **dict.fromkeys(["split_type", "default_left"], np.zeros(size, np.uint8)),
        **dict.fromkeys(["base_weights", "loss_changes", "sum_hessian"], np.zeros(size, "f4")),
        **dict.fromkeys(["categories", "categories_nodes"], np.zeros(0, np.int32)),
        **dict.fromkeys(["categories_segments", "categories_sizes"], np.zeros(0, np.int64)),
    }


def _model(trees: list[dict[str, object]], width: int) -> dict[str, object]:
    counts = {"base_score": 0, "num_class": 0, "num_feature": width, "num_target": len(trees)}
    forest = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": [0, len(trees)],
        "tree_info": list(range(len(trees))),
        "trees": trees,
    }
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": forest},
        "learner_model_param": {name: str(count) for name, count in counts.items()},
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return {"learner": learner, "version": [3, 0, 0]}


def _key(text: str) -> bytes:
    return b"L" + len(text).to_bytes(8) + text.encode()


def _ubjson(value: object) -> bytes:
    """Universal Binary JSON, in which an array is its bytes. Text would be far slower."""
    if isinstance(value, dict):
        fields = (_key(key) + _ubjson(item) for key, item in value.items())
        return b"".join([b"{", *fields, b"}"])
    if isinstance(value, list):
        return b"".join([b"[#", _ubjson(len(value)), *map(_ubjson, value)])
    if isinstance(value, np.ndarray):
        content = value.astype(value.dtype.newbyteorder(">")).tobytes()
        return b"[$" + _UBJSON_TYPES[value.dtype.type] + b"#" + _ubjson(len(value)) + content
    if isinstance(value, str):
        return b"S" + _key(value)
    assert isinstance(value, int)
    return b"L" + value.to_bytes(8)
