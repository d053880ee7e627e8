"""Find the leaves that rows reach, in compiled code and through a public interface.

scikit-learn has no public way to rebuild a tree from arrays, but XGBoost reads any trees in its
documented model format. Each tree becomes one output, and each leaf's value is its node's number.
"""

import numpy as np

from rarefind.arrays import Array

_ROOTS_PARENT = 2**31 - 1
_UBJSON_TYPES = {"float32": b"d", "int32": b"l", "int64": b"L", "uint8": b"U"}


class TreeWalker:
    def __init__(self, starts: Array, nodes: tuple[Array, ...], width: int) -> None:
        """A row goes left where its value is at most the threshold, as in scikit-learn."""
        import xgboost

        left, right, feature, threshold = nodes
        self._starts = starts[:-1].astype(np.int32)
        parts = (np.split(part, starts[1:-1]) for part in (left, right, feature, _cuts(threshold)))
        trees = [_tree(number, width, *own) for number, own in enumerate(zip(*parts, strict=True))]
        content = bytearray(_ubjson(_model(trees, width)))
        # A model gives each fold a thread of its own.
        self._booster = xgboost.Booster({"nthread": 1}, model_file=content)

    def leaves(self, X: Array) -> Array:
        """Rows by trees: the number of the node reached, counted through all trees."""
        found = self._booster.inplace_predict(X, predict_type="margin")
        leaves = found.astype(np.int32).reshape(len(X), len(self._starts))
        leaves += self._starts
        return leaves


def _cuts(thresholds: Array) -> Array:
    """The least single-precision number above each, as XGBoost goes left only below a cut."""
    nearest = thresholds.clip(-1e38, 1e38).astype(np.float32)
    return np.where(nearest > thresholds, nearest, np.nextafter(nearest, np.float32(np.inf)))


def _tree(
    number: int, width: int, left: Array, right: Array, feature: Array, cut: Array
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
        "split_conditions": np.where(splits, cut[order], order).astype(np.float32),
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


def _ubjson(value: object) -> bytes:
    """Universal Binary JSON, in which an array is its bytes. Text would be far slower."""
    if isinstance(value, dict):
        fields = (_ubjson(key)[1:] + _ubjson(item) for key, item in value.items())
        return b"".join([b"{", *fields, b"}"])
    if isinstance(value, list):
        return b"".join([b"[#", _ubjson(len(value)), *map(_ubjson, value)])
    if isinstance(value, np.ndarray):
        content = value.astype(value.dtype.newbyteorder(">")).tobytes()
        return b"[$" + _UBJSON_TYPES[value.dtype.name] + b"#" + _ubjson(len(value)) + content
    if isinstance(value, str):
        return b"S" + _ubjson(len(value)) + value.encode()
    assert isinstance(value, int)
    return b"L" + value.to_bytes(8)
