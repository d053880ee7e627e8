from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.utils.estimator_checks import estimator_checks_generator
from scipy.stats import spearmanr

from helpers import imbalanced, mlflow_runs
from rarefind import GANOverSampler
from rarefind.methods.gan import training
from rarefind.methods.gan.networks import Stack
from rarefind.methods.gan.oversampler import GAN
from rarefind.methods.resamplers.rows import Rows
from rarefind.study.plan import plan_study

pytestmark = pytest.mark.slow

LOSSES = ["bce", "wgan_gp"]


@pytest.mark.filterwarnings("ignore:Too few rows")
@pytest.mark.parametrize(
    ("estimator", "check"),
    list(estimator_checks_generator(GANOverSampler(steps=5, random_state=0))),
)
def test_imbalanced_learns_own_checks(estimator, check):
    check(estimator)


def test_the_written_out_gradients_equal_autograd():
    stack = Stack(3, [4, 8, 8, 1], rate=0.1, momentum=0.5, random=torch.Generator().manual_seed(0))
    rows, between = torch.randn(2, 3, 10, 4)
    counted = torch.tensor([1.0, 1, 1, 0])
    with torch.no_grad():
        layers = stack.forward(rows)
        stack.set_gradients(layers, stack.backward(layers, layers[-1].cos()))
        stack.add_gradient_penalty(between, counted, 10.0)
    weights, biases = (
        [part.clone().requires_grad_() for part in parts] for parts in (stack.weights, stack.biases)
    )

    def network(x):
        for index, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
            x = (torch.nn.functional.leaky_relu(x, 0.2) if index else x) @ weight + bias
        return x

    (slope,) = torch.autograd.grad(
        network(between.requires_grad_()).sum(), between, create_graph=True
    )
    (
        network(rows).sin().sum() + 10 * (((slope * counted).norm(dim=2) - 1) ** 2).mean(1).sum()
    ).backward()
    for ours, theirs in zip(
        stack.weight_gradients + stack.bias_gradients, weights + biases, strict=True
    ):
        torch.testing.assert_close(ours, theirs.grad, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("loss", LOSSES)
def test_both_modes_are_recovered_and_nothing_between_them(loss):
    rng = np.random.default_rng(0)
    rare = rng.normal(0, 0.3, (300, 2)) + rng.choice([-2, 2], (300, 1))
    X, y = np.vstack([rng.normal(size=(1300, 2)), rare]), np.arange(1600) >= 1300

    made = GANOverSampler(loss=loss, random_state=0).fit_resample(X, y)[0][1600:]

    shares = [(np.abs(made - centre).max(axis=1) < 1.2).mean() for centre in (-2, 2)]
    assert min(shares) > 0.3
    assert sum(shares) > 0.8  # Columns drawn apart from each other would give 0.5.


def test_columns_keep_their_kind_and_classes_get_exactly_their_rows():
    rng = np.random.default_rng(0)
    y = pd.Series(np.repeat(["common", "x", "y", "tiny"], [300, 80, 60, 4]), name="class")
    size = rng.lognormal(0, 2, len(y))
    X = pd.DataFrame(
        {
            "size": size,
            "count": rng.poisson(3 * size),
            "kind": np.where(y == "x", "p", rng.choice(["q", "r"], len(y))),
        }
    )
    wanted = {"x": 203, "y": 297, "tiny": 50}

    with pytest.warns(UserWarning, match="Too few rows for a GAN.*tiny"):
        new_X, new_y = GANOverSampler(sampling_strategy=wanted, random_state=0).fit_resample(X, y)

    assert new_y.value_counts().to_dict() == wanted | {"common": 300}
    assert new_X.dtypes.equals(X.dtypes)
    pd.testing.assert_frame_equal(new_X[: len(X)], X)
    made = new_X[len(X) :]
    assert ((made["kind"] == "p") == (new_y[len(X) :] == "x")).all()
    assert made["size"].between(size.min(), size.max()).all()
    assert 0.4 < made["size"].median() < 2.5
    assert spearmanr(made["size"], made["count"]).statistic > 0.6


def test_a_fold_learns_nothing_from_the_folds_trained_beside_it():
    rng, y = np.random.default_rng(0), (np.arange(100) < 30) * 1
    first, second, other = (Rows.given(rng.normal(size=(100, 3)), y) for _ in range(3))
    sampler = GAN(steps=30, random_state=0)
    made = [
        sampler.generate(first, sampler.train([first, beside])[0]).X for beside in (second, other)
    ]
    assert (made[0] == made[1]).all()


def test_one_generator_serves_every_trial_that_shares_its_settings(search, monkeypatch):
    calls, train = [], training.train
    monkeypatch.setattr(
        training,
        "train",
        lambda lessons, *rest: calls.append(len(lessons)) or train(lessons, *rest),
    )
    frame = imbalanced(500, (0.8, 0.19, 0.01))
    gan = {"steps": 60, "ratio": [0.5, 1.0], "checkpoint": ["last", "least_loss", "closest"]}
    space = {"grid": True, "resamplers": {"gan": gan}, "learners": ["knn", "logistic_regression"]}

    result = search(frame, space=space, trials=None, tracking_uri=None)

    assert (result.trials["complete"], calls) == (12, [3])
    assert any("grow them with SMOTE: 'fault'" in warning for warning in result.warnings)
    metrics = mlflow_runs(result.summary)[1][-1].data.metrics
    assert {"gan_generator_loss", "gan_discriminator_loss", "gan_sample_distance"} <= metrics.keys()
    assert metrics["gan_sample_distance"] <= metrics["gan_distance"]
    for name in ("model.npz", "result.json"):  # As after a crash: the members must be refitted.
        Path(result.study, name).rename(name)
    assert search(frame, space=space, trials=None, tracking_uri="none").holdout == result.holdout


@pytest.mark.parametrize("name", ["kc1", "pc1"])
def test_on_defect_data_training_brings_rows_far_closer(data, name):
    table = plan_study(data / "defects" / f"{name}.arff", None, {"target": "defects"}).table
    distances = []
    for steps in (0, 1000):
        sampler = GANOverSampler(loss="bce", steps=steps, checkpoint="last", random_state=0)
        sampler.fit_resample(table.values, table.labels)
        distances.append(sampler.curves_[1]["distance"][-1])
    assert distances[1] < distances[0] / 4
