"""A user's own resampler or learner as a `Method`, from what its class shows."""

from functools import cache
from typing import Any

from rarefind.arrays import Array
from rarefind.methods.learners.neighbours import neighbour_bounds
from rarefind.methods.method import Bounds, Method
from rarefind.methods.resamplers.resampler import fewest_rows
from rarefind.signatures import parameters_of


def plugin_method(role: str, path: str) -> Method:
    """This does not import it, since a study can be read where its plug-ins are not."""
    if role == "resampler":
        return Method(estimator=path, bounds=_resampler_bounds, always_tried=True, resamples=True)
    return Method(
        estimator=path, bounds=neighbour_bounds, always_tried=True, inputs=("one_hot", "frame")
    )


def _resampler_bounds(fold_counts: Array) -> Bounds:
    """Unlike a built-in, it may not lower k by itself for a tiny class."""
    return {"k_neighbors": (1.0, max(int(fewest_rows(fold_counts).min()) - 1.0, 1.0))}


@cache
def keywords(function: Any) -> frozenset[str]:
    return frozenset(parameters_of(function))


@cache
def constructor_keywords(kind: type) -> frozenset[str]:
    """With those that it hands on to its base classes, as XGBoost's own wrapper does."""
    names: set[str] = set()
    for base in (base for base in kind.__mro__ if "__init__" in vars(base)):
        parameters = parameters_of(vars(base)["__init__"])
        names |= parameters.keys()
        if not any(one.kind is one.VAR_KEYWORD for one in parameters.values()):
            break
    return frozenset(names)
