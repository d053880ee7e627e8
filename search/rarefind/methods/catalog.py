"""The table of built-in resamplers and learners. Adding one takes one entry here.

Costs are rough seconds for one fold on one core. They only have to order the trials. They come
from a formula and not from a clock, so that a seed always gives the same study.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from rarefind.arrays import Array
from rarefind.methods import ratios

FEWEST_ROWS_FOR_A_GAN = 10


@dataclass(frozen=True)
class Work:
    """The size of one fit."""

    rows: float
    width: float
    classes: int
    params: Mapping[str, Any]

    def get(self, name: str, usual: float) -> float:
        value = self.params.get(name)
        return value if isinstance(value, int | float) and value > 0 else usual

    @property
    def outputs(self) -> int:
        return self.classes if self.classes > 2 else 1


@dataclass(frozen=True)
class Method:
    path: str | None
    cost: Callable[[Work], float] = lambda work: 1e-8 * work.rows * work.width
    scoring: Callable[[Work], float] = lambda work: 0.0  # Per row that a fitted learner scores.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    choices: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # Where not any will do.
    sizes: Callable[[Array, float], Array] | None = None  # Class sizes at a ratio.
    resamples: bool = False  # For the verdict on resampling.
    takes_weights: bool = True
    takes_base: bool = False  # Another learner, named by `base` and set by `base.NAME`.
    needs: str | None = None  # A package from the `deep` extra.
    # For a resampler that is trained first: the parameters that the training does not depend on.
    chosen_after_training: tuple[str, ...] | None = None
    parameters_of: str | None = None  # The class whose parameters it takes, if not its own.


def _all_pairs(work: Work) -> float:
    return work.rows**2 * (1e-9 + 2.5e-11 * work.width)


def _rare_pairs(work: Work) -> float:
    return 0.2 * _all_pairs(work)


def _near_miss(work: Work) -> float:
    return _all_pairs(work) * (8 if work.get("version", 1) == 2 else 0.2)


def _boosting(rounds: str, usual_leaves: float) -> Callable[[Work], float]:
    def cost(work: Work) -> float:
        most = work.get("max_leaves", work.get("max_leaf_nodes", usual_leaves))
        leaves = min(2 ** work.get("max_depth", 6), most, 2 + work.rows / 50)
        passes = work.rows * (4e-8 + 5e-10 * work.width * math.log2(leaves + 1))
        per_leaf = 1e-6 * work.width if rounds == "n_estimators" else 4e-5 + 1e-6 * work.width
        return work.get(rounds, 100) * work.outputs * (1.5e-4 + passes + leaves * per_leaf)

    return cost


def _trees(per_value: float, usual_trees: int = 100) -> Callable[[Work], float]:
    def cost(work: Work) -> float:
        share = work.get("max_features", 1.0 if usual_trees == 1 else work.width**-0.5)
        tried = max(1.0, share * work.width if share <= 1 else share)
        depth = math.log2(2 + work.rows / work.get("min_samples_leaf", 1))
        grown = per_value * work.rows * depth * (tried + 2) * (1 + work.classes / 100)
        return work.get("n_estimators", usual_trees) * (1.2e-3 + grown)

    return cost


def _linear(work: Work) -> float:
    return 0.01 + work.rows * (1e-6 * work.outputs + 3e-8 * work.width * work.outputs**0.5)


def _discriminant(work: Work) -> float:
    matrices = 1 if work.get("pooling", 1) >= 1 else 4 * work.classes
    return 0.003 + work.width**2 * (2e-10 * work.rows + 3e-11 * work.width * matrices)


def _perceptron(work: Work) -> float:
    units = work.get("hidden_layer_sizes", 100)
    per_pass = work.rows * units * (8e-9 + 1.5e-10 * (work.width + work.classes))
    return work.get("max_iter", 100) * (4e-4 + per_pass + 1e-7 * units * work.width)


def _kernel_ridge(work: Work) -> float:
    landmarks = min(work.get("n_components", 1200), work.rows)
    per_pair = 2e-8 + 6e-11 * work.width + landmarks * (1e-11 if landmarks == work.rows else 9e-11)
    return 0.003 + work.rows * landmarks * per_pair


def _kernel_linear(work: Work) -> float:
    landmarks = min(work.get("n_components", 300), work.rows)
    mapping = work.rows * landmarks * (2e-8 + 6e-11 * (work.width + landmarks))
    return 0.01 + mapping + _linear(Work(work.rows, landmarks, work.classes, {}))


def _svm(work: Work) -> float:
    hardness = max(1.0, work.get("C", 1.0)) ** 0.2
    return (
        0.005
        + work.rows**2 * (1.5e-8 + 5e-10 * work.width) * hardness / min(work.outputs, 10) ** 0.7
    )


def _one_vs_one(work: Work) -> float:
    base = LEARNERS.get(work.params.get("base", "decision_tree"), Method(None))
    own = {key.removeprefix("base."): value for key, value in work.params.items()}
    pair = Work(2 * work.rows / work.classes, work.width, 2, own)
    return work.classes * (work.classes - 1) * (0.002 + base.cost(pair))


def _gan(work: Work) -> float:
    size = work.get("batch_size", 32) * work.get("width", 64) ** 2 * work.get("depth", 2)
    turns = work.classes - 1 if work.params.get("loss") == "bce" else 4
    return work.get("steps", 1500) * turns * (6e-5 + 3e-10 * size)


def _walks(trees: str, seconds: float) -> Callable[[Work], float]:
    return lambda work: seconds * work.get(trees, 100) * work.outputs**0.5


def _distances(rows: Callable[[Work], float], seconds: float) -> Callable[[Work], float]:
    return lambda work: rows(work) * (seconds + 6e-11 * work.width)


def _own(module: str, name: str) -> str:
    return f"rarefind.methods.{module}:{name}"


def _resampler(module: str, name: str, **details: Any) -> Method:
    return Method(_own(module, name), resamples=True, **details)


_OVER, _UNDER = ratios.oversampled, ratios.undersampled
_EDITING = {"kind_sel": ("all", "mode")}
_BORDERS = {"kind": ("borderline-1", "borderline-2")}

RESAMPLERS = {
    "none": Method(None),
    "class_weights": Method(_own("weighting", "ClassWeights")),
    "random_over": _resampler("sampling", "RandomOverSampler", sizes=_OVER),
    "random_under": _resampler("sampling", "RandomUnderSampler", sizes=_UNDER),
    "smote": _resampler("smote", "SMOTE", sizes=_OVER),
    "borderline_smote": _resampler(
        "smote", "BorderlineSMOTE", sizes=_OVER, cost=_rare_pairs, choices=_BORDERS
    ),
    "svm_smote": _resampler(
        "smote",
        "SVMSMOTE",
        sizes=_OVER,
        cost=lambda work: _rare_pairs(work) + 3e-8 * min(work.rows, 3000) ** 2,
    ),
    "adasyn": _resampler("smote", "ADASYN", sizes=_OVER, cost=_rare_pairs),
    "near_miss": _resampler(
        "cleaning", "NearMiss", sizes=_UNDER, cost=_near_miss, choices={"version": (1, 2, 3)}
    ),
    "tomek": _resampler("cleaning", "TomekLinks", cost=_all_pairs),
    "enn": _resampler("cleaning", "EditedNearestNeighbours", cost=_all_pairs, choices=_EDITING),
    "smote_tomek": _resampler("cleaning", "SMOTETomek", sizes=_OVER, cost=_all_pairs),
    "smote_enn": _resampler("cleaning", "SMOTEENN", sizes=_OVER, cost=_all_pairs, choices=_EDITING),
    "gan": _resampler(
        "gan",
        "GANOverSampler",
        sizes=_OVER,
        cost=_gan,
        needs="torch",
        chosen_after_training=("ratio", "checkpoint"),
    ),
}

_FOREST = _walks("n_estimators", 5e-8)

LEARNERS: dict[str, Method] = {
    "xgboost": Method(
        _own("boosting", "XGBoost"),
        _boosting("n_estimators", math.inf),
        _walks("n_estimators", 2e-8),
        parameters_of="xgboost:XGBClassifier",
    ),
    "random_forest": Method("sklearn.ensemble:RandomForestClassifier", _trees(3e-8), _FOREST),
    "extra_trees": Method("sklearn.ensemble:ExtraTreesClassifier", _trees(8e-9), _FOREST),
    "balanced_random_forest": Method(
        "imblearn.ensemble:BalancedRandomForestClassifier",
        lambda work: 0.002 * work.get("n_estimators", 100) + 0.4 * _trees(3e-8)(work),
        _FOREST,
        resamples=True,
    ),
    "decision_tree": Method("sklearn.tree:DecisionTreeClassifier", _trees(4e-8, usual_trees=1)),
    "gradient_boosting": Method(
        "sklearn.ensemble:HistGradientBoostingClassifier",
        _boosting("max_iter", 31),
        _walks("max_iter", 5e-8),
        # Its own validation split fails on tiny classes, and would hold synthetic rows.
        defaults={"early_stopping": False},
    ),
    "logistic_regression": Method(
        "sklearn.linear_model:LogisticRegression", _linear, defaults={"max_iter": 300}
    ),
    "discriminant": Method(_own("discriminant", "Discriminant"), _discriminant),
    "mlp": Method(
        "sklearn.neural_network:MLPClassifier",
        _perceptron,
        defaults={"solver": "lbfgs", "max_iter": 100},
    ),
    "kernel_logistic": Method(
        _own("kernels", "KernelLogistic"),
        _kernel_linear,
        _distances(lambda work: work.get("n_components", 300), 1e-8),
    ),
    "kernel_ridge": Method(
        _own("kernels", "KernelRidge"),
        _kernel_ridge,
        _distances(lambda work: min(work.get("n_components", 1200), work.rows), 1e-8),
    ),
    "svm": Method(
        _own("kernels", "SVM"),
        _svm,
        _distances(lambda work: 0.3 * work.rows, 1e-8),
        choices={"kernel": ("rbf", "linear", "poly", "sigmoid")},
    ),
    "knn": Method(
        "sklearn.neighbors:KNeighborsClassifier",
        lambda work: 0.005,
        _distances(lambda work: work.rows, 2.5e-9),
        takes_weights=False,
    ),
    "boosted_ovo": Method(
        _own("one_vs_one", "BoostedOneVsOneClassifier"), _one_vs_one, takes_base=True
    ),
}

CATALOG = {"resampler": RESAMPLERS, "learner": LEARNERS}
