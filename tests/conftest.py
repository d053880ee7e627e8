import os

import pytest

import rarefind
from helpers import DATA, QUICK, imbalanced
from rarefind import offline

os.environ.update(offline.NO_TELEMETRY, HF_HUB_OFFLINE="1")
# Tests run side by side, where OpenMP threads that spin while they wait are very slow.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.pop("MLFLOW_TRACKING_URI", None)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAREFIND_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def weights(tmp_path_factory):
    from pictures import save_weights

    return save_weights(tmp_path_factory.mktemp("weights")).parent


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the real data sets are not beside this checkout")
    return DATA


@pytest.fixture
def frame():
    return imbalanced()


@pytest.fixture
def csv(tmp_path, frame):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return tmp_path / "data.csv"


@pytest.fixture
def search(tmp_path):
    """A small in-process search with no tracking."""

    def run(data, y=None, **settings):
        target = {} if y is not None else {"target": "label"}
        return rarefind.search(
            data, y, **(QUICK | target | {"study": tmp_path / "study"} | settings)
        )

    return run
