"""Whole studies on images."""

import base64
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import rarefind
from helpers import QUICK
from pictures import BACKBONE, SPACE, TINTS, photo_folder, picture
from rarefind.cli.main import main
from rarefind.config.settings import CallSettings
from rarefind.features.fitted import Inputs
from rarefind.features.images.source import ImageSource
from rarefind.features.images.study_images import ImageExtraction
from rarefind.features.pretrained import time_budget
from rarefind.features.pretrained.feature_cache import Shelf
from rarefind.record.folder import StudyFolder
from rarefind.record.journal import Journal
from rarefind.record.study import Study
from rarefind.study.study_run import features_of

pytestmark = pytest.mark.slow


@pytest.fixture
def search(weights):
    def run(data="photos", **settings):
        usual = QUICK | {"space": SPACE, "weights": weights, "study": "study"}
        return rarefind.search(data, **(usual | settings))

    photo_folder()
    return run


def test_a_study_predicts_new_images_in_every_form_and_needs_nothing_else(search, capsys):
    import mlflow.pyfunc

    picture(500, TINTS["healthy"]).save("photos/rust/<b>mislabelled.png")
    result = search(tracking_uri=None)
    assert result.holdout["f1"]["value"] > 0.85
    assert result.images["extracted"] == 67
    page = Path(result.report).read_text()
    assert 'src="data:image/jpeg' in page
    assert "&lt;b&gt;mislabelled.png</div><div>called <b>healthy" in page
    holdout = pd.read_parquet("study/holdout.parquet")
    shutil.rmtree("cache")
    assert np.allclose(
        result.predict_proba(holdout["path"]), holdout.filter(like="proba"), atol=0.02
    )

    paths = sorted(photo_folder("new", (3, 3, 3), first=200).glob("*/*"))
    Path("new/rust/zz.jpg").write_text("broken")
    assert main(["predict", "study", "new", "--out", "out.csv"]) == 0
    assert "new/rust/zz.jpg (not in a known" in capsys.readouterr().err
    out = pd.read_csv("out.csv")
    assert list(out) == ["prediction", "proba_healthy", "proba_mould", "proba_rust", "path"]
    assert out["path"].tolist() == [*map(str, paths), "new/rust/zz.jpg"]
    assert out["prediction"].fillna("").tolist() == [*(path.parent.name for path in paths), ""]
    served = mlflow.pyfunc.load_model(result.mlflow["model_uri"])
    for form in (str, Path.read_bytes, lambda path: base64.b64encode(path.read_bytes()).decode()):
        answer = served.predict(pd.DataFrame({"path": [*map(form, paths)]}))
        assert np.allclose(answer.filter(like="proba"), out.filter(like="proba")[:9], atol=0.02)
    Path("list.csv").write_text("\n".join(map(str, paths)))
    assert result.predict("list.csv").tolist() == [path.parent.name for path in paths]
    assert rarefind.decide("study", metric="gmean").predict(paths[0]).tolist() == ["healthy"]


def test_other_columns_join_the_features(search):
    """The label needs both: the picture's tint, and a number."""
    paths = sorted(photo_folder("field/photos", (60, 60)).glob("*/*"))
    humidity = np.random.default_rng(0).permutation([10, 90] * 60) + np.arange(120) % 7
    is_rust = np.array([path.parent.name == "rust" for path in paths])
    files = [str(path.relative_to("field")).replace("/", "\\") for path in paths]
    table = pd.DataFrame({"photo": files, "humidity": humidity, "sick": is_rust & (humidity > 50)})
    table.to_csv("field/table.csv", index=False)
    result = search("field/table.csv", target="sick")
    assert result.holdout["f1"]["value"] > 0.9
    assert result.model.predict_frame("field/table.csv")["path"].tolist() == files
    with pytest.raises(rarefind.InputError, match="'humidity'"):
        result.predict("field/photos")


def test_the_search_covers_image_settings_and_a_second_study_extracts_nothing(search):
    space = SPACE | {"images": SPACE["images"] | {"size": [48, 64], "flip": [False, True]}}
    first = search(space=space, trials=20)
    tried = first.trials_frame().filter(like="image.").drop_duplicates()
    assert (len(tried), len(first.images["views"])) == (8, 4)
    assert search(space=space, seed=1, study="second", nested=2).images["extracted"] == 0


def test_turned_copies_of_rare_images_join_the_training_rows_alone(search, weights):
    """Only `mould` has under a quarter of the largest class's images."""
    photo_folder("few", sizes=(48, 14, 10))
    images = SPACE["images"] | {"pooling": "head", "turns": True}
    space = {"images": images, "learners": {"logistic_regression": {"C": 1.0}}}
    result = search("few", space=space, trials=1, holdout=0, folds=2)
    study = Study(StudyFolder(result))
    (trial,) = Journal(study.folder.journal_file).trials()
    assert study.table.classes == ["healthy", "mould", "rust"]
    assert (trial.rows_before, trial.rows_after) == ([24, 5, 7], [24, 20, 7])

    features = features_of(study, CallSettings(weights=str(weights)))
    train = study.splits.train(0)
    blocks = features.shared(trial.config, SimpleNamespace(share=lambda block: block))
    inputs = Inputs(study.table.values, blocks).take(train)
    places, varied = ImageSource.variants(inputs, trial.config.features["image"])
    assert set(study.table.labels[train[places]]) == {1}
    picture = Image.open(study.table.image_paths[train[places[0]]])
    ways = [Image.FLIP_LEFT_RIGHT, Image.FLIP_TOP_BOTTOM, Image.ROTATE_90]
    network = rarefind.TimmFeatures(BACKBONE, size=64, weights=weights)
    plain, *turned = network.transform([picture, *map(picture.transpose, ways)])
    found = varied.blocks[f"{BACKBONE} at 64 px, head"][:3]
    assert cdist(found, [*turned, plain]).argmin(axis=1).tolist() == [0, 1, 2]
    assert len(result.predict("few")) == 72


def test_the_default_space_fits_the_budget_and_then_stays_within_it(search, monkeypatch):
    """A pass over the 66 images is made to take 8 s at 224 px, of 3 s a trial on each core."""
    put = Shelf.put

    def slowly(shelf, rows, pools, seconds, on_gpu):
        size = int(shelf._name.split("-")[-3])
        put(shelf, rows, pools, 8 / 66 * (size / 224) ** 2, on_gpu)

    monkeypatch.setattr(Shelf, "put", slowly)
    monkeypatch.setattr(time_budget, "_FEWEST_SECONDS", 0)
    monkeypatch.setattr(rarefind.allocation, "cores", lambda: 1)

    def views(trials, study):
        found = search(space="default", backbone=BACKBONE, trials=trials, study=study).images
        return [view.partition(" at ")[2] for view in found["views"]], found["extracted"]

    assert views(1, "short") == (["112 px"], 66)
    assert views(7, "long") == (["224 px", "112 px", "224 px, mirrored"], 66)
    assert views(7, "again")[1] == views(3, "less")[1] == 0


def test_extraction_continues_after_a_stop_and_a_moved_study_needs_no_images(search, monkeypatch):
    receive = ImageExtraction.receive

    def stop_after_one(*arguments):
        receive(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(ImageExtraction, "receive", stop_after_one)
        with pytest.raises(KeyboardInterrupt):
            search()
    Path("photos").rename("renamed")
    assert search("renamed", trials=3).images["extracted"] == 66 - 8
    Path("renamed").rename("photos")
    picture(900).save("photos/rust/late.png")
    with pytest.raises(rarefind.InputError, match="had 66 rows and now has 67"):
        rarefind.resume("study", trials=5)
    for gone in ("photos", "cache"):
        shutil.rmtree(gone)
    assert rarefind.resume(shutil.move("study", "moved"), trials=5).trials["complete"] == 5


def test_missing_weights_stop_the_run_before_anything_is_made(search):
    with pytest.raises(rarefind.InputError, match="no weights for"):
        search(weights="nowhere")
    assert not Path("study").exists()
