"""All that the rest of rarefind knows about one resampler or learner.

Costs are rough seconds for one fold on one core. They only have to order the trials. They come
from a formula and not from a clock, so that a seed always gives the same study.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    dataclass_transform,
)

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from rarefind.arrays import Array
from rarefind.errors import InputError
from rarefind.methods.one_hot import MOST_LEVELS

if TYPE_CHECKING:
    from rarefind.data.labels import Label
    from rarefind.methods.learners.predictor import Predictor

type Bounds = dict[str, tuple[float, float]]
type Diagnostics = dict[str, list[float]]
# Rows with gaps filled and categories one-hot; with gaps and codes; or the latter as a DataFrame.
type Input = Literal["one_hot", "native", "frame"]
type Share = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class Work:
    """The size of one fit."""

    rows: float
    width: float
    classes: int
    params: Mapping[str, Any]
    levels: Sequence[int] = ()  # Of each category. `width` counts its one-hot columns.

    def get(self, name: str, usual: float) -> float:
        value = self.params.get(name)
        return value if isinstance(value, int | float) and value > 0 else usual

    @property
    def native_width(self) -> float:
        """With one column for each category."""
        spread = sum(min(levels, MOST_LEVELS) - 1 for levels in self.levels)
        return max(self.width - spread, 1)

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


@dataclass(frozen=True, kw_only=True)
class Method:
    # A class, or the import path of one that is slow to import. None leaves the rows as they are.
    estimator: type | str | None
    defaults: Mapping[str, Any] = field(default_factory=dict)
    parameters_of: str | None = None  # The class whose parameters it takes, if not its own.
    chooses_device: bool = False  # It takes `device="auto"`. Any other method is offered "cpu".
    refused: tuple[str, ...] = ()  # Parameters that cannot work in a search.
    requires: tuple[str, ...] = ()  # Packages from the `deep` extra.

    # For the strategy.
    cost: Callable[[Work], float] = lambda work: 1e-8 * work.rows * work.width
    scoring: Callable[[Work], float] = lambda work: 0.0  # Per row that a fitted learner scores.
    # From the training rows of each class in each fold, the range in which a parameter can work.
    bounds: Callable[[Array], Bounds] = lambda fold_counts: {}
    # From the fewest training rows of each class, what the user should know.
    caution: Callable[[Mapping[Label, int]], str | None] = lambda rows: None
    fewest_classes: int = 2  # With fewer, it is just another method.
    always_tried: bool = False  # It gets an early trial even if the portfolio leaves it out.
    descending: str = "n_estimators"  # A smaller value's fit may be cut from a larger one's.
    by_position: tuple[str, ...] = ()  # Parameters that refer to columns by their place.
    resamples: bool = False  # For the verdict on resampling.

    # Of a resampler.
    sizes: Callable[[Array, float], Array] | None = None  # Class sizes at a ratio.
    only_weighs: bool = False
    # Its costly first step, which others may share, and the parameters that come after that.
    first_step: str | None = None
    after_first_step: tuple[str, ...] = ()
    # If it is trained for all folds at once: the parameters that the training does not depend on.
    chosen_after_training: tuple[str, ...] | None = None

    # Of a learner.
    inputs: tuple[Input, ...] = ("one_hot",)  # What its `input` may be, the usual one first.
    takes_weights: bool = True
    takes_base: bool = False  # Another learner, named by `base` and set by `base.NAME`.
    freeze: Callable[[Any, Array, Array], Predictor] | None = None  # Given the training rows.
    stored: tuple[type[Predictor], ...] = ()  # What `freeze` may give.
    # What a trial records of a fit, given the study's number for each class in it.
    diagnose: Callable[[Any, Sequence[int]], Diagnostics] = lambda fitted, classes: {}


@dataclass_transform(kw_only_default=True, eq_default=False)
def estimator[T](cls: type[T]) -> type[T]:
    """Write a constructor from the annotated fields, whose types say what each may be."""
    return dataclass(kw_only=True, eq=False, repr=False)(cls)


def check_setting(name: str, value: object, annotation: Any) -> None:
    plain = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    try:
        TypeAdapter(annotation, config={"arbitrary_types_allowed": True}).validate_python(
            plain, strict=True
        )
    except ValidationError as error:
        demand = error.errors()[0]["msg"].replace("Input should", "must")
        raise InputError(f"{name} {demand}, not {value!r}.") from None


def check_settings(own: Any) -> None:
    """Those of an estimator that is a dataclass."""
    for setting in fields(own):
        check_setting(setting.name, getattr(own, setting.name), setting.type)


class Sized[T]:
    """A library's object with an estimate of its memory, for the cache of stages."""

    def __init__(self, value: T, measure: Callable[[T], int]) -> None:
        self.value, self._measure = value, measure

    @property
    def nbytes(self) -> int:
        return self._measure(self.value)
