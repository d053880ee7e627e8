from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import roc_auc_score

import rarefind
from messages import FILLER, in_script, reports
from rarefind.arrays import no_memo
from rarefind.config.settings import DataSettings
from rarefind.data.split_units import identical_rows
from rarefind.data.table import build_table
from rarefind.errors import InputError
from rarefind.features.fitted import Inputs
from rarefind.features.source import FoldRows
from rarefind.features.text import ngrams
from rarefind.features.text.encoder import count_blocks
from rarefind.features.text.ngrams import CHARACTERS, WORDS, count_ngrams, word_spans
from rarefind.features.text.source import TextSource
from rarefind.features.text.vocabulary import fit_vocabulary
from rarefind.readers.cells import folded
from rarefind.record.array_files import load_scores, load_table
from rarefind.record.folder import StudyFolder

RNG = np.random.default_rng(0)
ROWS = 300
SURNAMES = ["".join(RNG.choice(list("aeioulmnrst"), 6)).title() for _ in range(200)]


def words_of(text):
    return [text[start:end] for start, end in word_spans(text)]


def kind_of(cells, name="x", **given):
    frame = pd.DataFrame({name: cells, "n": np.arange(len(cells)) / 7, "label": 0})
    frame.loc[::3, "label"] = 1
    table, _ = build_table(frame, DataSettings(target="label", **given))
    return {column.name: column.kind for column in table.columns}.get(name, "left out")


def drawn(*pools, joint=" "):
    return [joint.join(str(RNG.choice(pool)) for pool in pools) for _ in range(ROWS)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Engine no.2 failed, badly!", ["Engine", "no", "2", "failed", "badly", "!"]),
        ("इंजन में आग", ["इंजन", "में", "आग"]),
        ("发动机起火。B737", ["发", "动", "机", "起", "火", "B737"]),
        ("حريق في المحرك", ["حريق", "في", "المحرك"]),
        ("won $5🔥🔥", ["won", "$", "5", "🔥", "🔥"]),
        ("...", []),
    ],
)
def test_words_are_found_in_any_script(text, words):
    assert words_of(text) == words


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text("ab Aé火!\n\0", max_size=14), max_size=5))
def test_counts_are_those_of_counting_strings(texts):
    for kind in (WORDS, CHARACTERS):
        counts = count_ngrams(texts, kind)
        assert counts.shape[0] == len(texts)
        for row, text in enumerate(map(folded, texts)):
            units, sizes = (words_of(text), (1, 2)) if kind == WORDS else (f" {text} ", (3, 4))
            runs = [tuple(units[at : at + n]) for n in sizes for at in range(len(units) - n + 1)]
            assert sorted(counts[[row]].data) == sorted(Counter(runs).values())


def test_a_text_is_counted_alike_alone_and_in_any_batch(monkeypatch):
    texts = [*reports(30)["report"], "", "火"]
    monkeypatch.setattr(ngrams, "_CHARACTERS_AT_A_TIME", 200)
    for kind in (WORDS, CHARACTERS):
        together = count_ngrams(texts, kind)
        for row, text in enumerate(texts):
            alone = count_ngrams([text.upper()], kind)
            assert alone.indices.tolist() == together[[row]].indices.tolist()


def test_the_buckets_that_stored_models_rely_on_stay():
    assert count_ngrams(["engine fire"], WORDS).indices.tolist() == [249021, 897713, 944181]
    assert count_ngrams(["火災"], CHARACTERS).indices.tolist() == [70497, 504071, 1040400]


@pytest.mark.slow
@pytest.mark.parametrize("rows", [5, 1200])
def test_tf_idf_is_that_of_scikit_learn(rows):
    trained = count_ngrams(reports(100)["report"].tolist(), WORDS)
    new = count_ngrams(["", *reports(rows, seed=1)["report"], "unheard of"], WORDS)
    vocabulary = fit_vocabulary("block", trained)
    theirs = TfidfTransformer(sublinear_tf=True).fit(trained[:, vocabulary.buckets])
    expected = theirs.transform(new[:, vocabulary.buckets].astype(float)).toarray()
    assert vocabulary.tf_idf(new).toarray() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (reports(ROWS)["report"], "text"),
        (reports(30)["report"], "text"),
        (reports(ROWS)["report"].str.upper().where(RNG.random(ROWS) < 0.2), "text"),
        (in_script(reports(ROWS), 0x4E00, "")["report"], "text"),
        (in_script(reports(ROWS), 0x0E01, "")["report"], "text"),
        (drawn(FILLER, FILLER, FILLER), "text"),
        (drawn(reports(8)["report"]), "category"),
        (drawn(FILLER[:9], FILLER[9:18]), "category"),
        (drawn(SURNAMES, ["Mr.", "Mrs."], SURNAMES, SURNAMES), "left out"),
        (drawn(range(99), SURNAMES, ["Street,", "Road,"], SURNAMES), "left out"),
        (drawn(["AB1", "CD2"], range(999), ["X9", "Y8"], ["K1", "L2"]), "left out"),
        (drawn(*[FILLER] * 6, joint="-"), "left out"),
        (pd.date_range("2020", periods=ROWS).strftime("%d %B %Y %H:%M"), "date"),
    ],
)
def test_free_text_is_told_from_codes_names_and_categories(cells, kind):
    assert kind_of(list(cells)) == kind


def test_the_user_has_the_last_word_on_what_is_text():
    assert kind_of(drawn(*[FILLER] * 6, joint="/"), text=["x"]) == "text"
    assert kind_of(drawn(reports(80)["report"]), categorical=["x"]) == "category"
    with pytest.raises(InputError, match="cannot be both"):
        kind_of(drawn(FILLER), text=["x"], categorical=["x"])
    with pytest.raises(InputError, match="`text`"):
        kind_of(drawn(FILLER), text=["y"])


def test_texts_of_one_length_are_not_the_same_row():
    frame = pd.DataFrame({"note": ["oil leak", "oil fire", "oil leak", None], "label": [0, 1] * 2})
    table, _ = build_table(frame, DataSettings(target="label", text=["note"]))
    assert identical_rows(table).tolist() == [0, 1, 0, 2]
    other, _ = build_table(
        frame.replace("oil fire", "gas fire"), DataSettings(target="label"), like=table
    )
    assert other.fingerprints() != table.fingerprints()
    (column,) = rarefind.inspect(frame, target="label", text="note")["columns"]
    assert column == {"name": "note", "type": "text", "distinct": 2, "missing": 1}


@pytest.mark.slow
@pytest.mark.parametrize("script", [None, (0x4E00, ""), (0x0E01, ""), (0x0915, " ")])
def test_a_table_of_messages_alone_is_learnt(search, script):
    train, new = (in_script(f, *script) if script else f for f in (reports(), reports(seed=1)))
    model = search(train, trials=2).model
    assert np.mean(model.predict(new[["report"]]) == new["label"]) > 0.96


@pytest.mark.slow
def test_a_stored_study_predicts_from_raw_rows_and_resumes(search, tmp_path):
    frame = reports().assign(site=RNG.choice(["north", "south"], 400))
    frame.loc[::9, "report"] = None
    frame.to_csv("rows.csv", index=False)
    search(frame, trials=6)
    model = rarefind.load(tmp_path / "study")
    holdout = pd.read_parquet(StudyFolder(tmp_path / "study").holdout_file)
    from_file = model.predict_frame("rows.csv")["proba_fault"].to_numpy()
    assert from_file[holdout["row"]] == pytest.approx(holdout["proba_fault"], abs=1e-6)
    alone = [model.predict_proba(frame.iloc[[row]])[0, 0] for row in range(3)]
    assert alone == pytest.approx(from_file[:3], abs=1e-5)
    assert model.predict({"report": "pump on FIRE", "site": "north"}).tolist() == ["fault"]
    with pytest.raises(InputError, match="report"):
        model.predict(frame[["site"]])

    result = rarefind.resume(tmp_path / "study", trials=8, workers=0, progress=False)
    assert set(result.trials_frame()["text.use"]) == {True, False}
    assert next(iter(StudyFolder(tmp_path / "study").result()["importance"])) == "report"
    features = result.model.members[0].folds[0].transforms[-1]
    assert features.telling_words("report", "Smoke near the left pump", 0)[0] == "Smoke"


@pytest.mark.slow
@pytest.mark.parametrize("resampler", ["smote", "gan"])
def test_resamplers_work_on_text(search, resampler):
    space = {"resamplers": {resampler: {}}, "learners": {"logistic_regression": {}}}
    if resampler == "gan":
        pytest.importorskip("torch")
        space["resamplers"] = {"gan": {"steps": 20}}
    model = search(reports(), space=space, trials=1).model
    new = reports(seed=1)
    assert roc_auc_score(new["label"] == "fault", model.predict_proba(new)[:, 0]) > 0.98


@pytest.mark.slow
def test_shuffled_labels_score_at_chance_on_folds_and_holdout(search, tmp_path):
    frame = reports(1500, share=0.3)
    frame["label"] = RNG.permutation(frame["label"])
    search(frame, trials=4, holdout=0.4)
    folder = StudyFolder(tmp_path / "study")
    table, splits = load_table(folder)
    for trial in range(4):
        scores = load_scores(folder, trial)[0][:, 1]
        assert roc_auc_score(table.labels[splits.scored], scores) == pytest.approx(0.5, abs=0.06)
    holdout = pd.read_parquet(folder.holdout_file)
    on_holdout = roc_auc_score(holdout["truth"] == "fault", holdout["proba_fault"])
    assert on_holdout == pytest.approx(0.5, abs=0.07)


def own_scores(frame, parts):
    """The first feature of each row of a fold that trains on them all."""
    table, _ = build_table(frame, DataSettings(target="label", text=["report"]))
    blocks = count_blocks("report", [WORDS], table.texts["report"])
    fold = FoldRows(table, np.arange(len(frame)), Inputs(table.values, blocks), parts, 0, no_memo)
    return TextSource.fit(fold, {"characters": "none", "keywords": 0, "C": 1.0})[1][:, 0]


def test_a_training_row_is_scored_without_the_labels_of_its_part():
    frame, parts = reports(), np.arange(400) % 5
    flipped = frame.assign(label=frame["label"].where(parts != 0, "fault"))
    before, after = own_scores(frame, parts), own_scores(flipped, parts)
    assert after[parts == 0].tolist() == before[parts == 0].tolist()
    assert np.abs(after - before)[parts == 4].mean() > 0.1


@pytest.mark.parametrize("texts", [["", "", "", ""], ["one", "two", "three", "four"]])
def test_texts_with_nothing_in_common_give_a_constant(texts):
    frame = pd.DataFrame({"report": texts, "label": [0, 1, 0, 1]})
    assert np.ptp(own_scores(frame, np.arange(4))) == 0


def test_a_texts_line_ends_do_not_change_its_answer(search):
    frame = reports()
    frame["report"] += "\nchecked\nby the crew"
    model = search(frame, trials=1).model
    windows = frame.assign(report=frame["report"].str.replace("\n", "\r\n"))
    assert np.array_equal(model.predict_proba(windows), model.predict_proba(frame))
