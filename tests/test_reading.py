from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rarefind
from rarefind import InputError
from rarefind.config.study_file import read_study_file
from rarefind.data.columns import encode
from rarefind.data.costs import read_costs
from rarefind.data.sources import read_frame
from rarefind.study.plan import plan_study


def table(data, **settings):
    return plan_study(data, None, {"target": "label"} | settings).table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("written", "classes"),
    [
        (["0", "1"], [0, 1]),
        (["01", "02"], ["01", "02"]),
        (["false", "true"], ["false", "true"]),
        (["None", "NA"], ["NA", "None"]),
        (["+", "-"], ["+", "-"]),
        (["yes", "no", "yes", "no", " YES", "No"], ["no", "yes"]),
        (["1", "2", "1", "1.0"], [1, 2]),
        (["0", "1", "NA"], [0, 1]),
        (["0", "1", "1", "1,0"], [0, 1]),
    ],
)
def test_labels_are_kept_as_written(written, classes, frame):
    frame.assign(label=np.resize(written, 600)).to_csv("data.csv", index=False)
    assert list(map(repr, table("data.csv").classes)) == list(map(repr, classes))


def test_inspect_notices_what_would_spoil_a_search(frame):
    rng = np.random.default_rng(0)
    frame.loc[1] = frame.loc[0]
    frame.loc[:1, "label"] = ["ok", "fraud"]
    frame.loc[2, "label"] = None
    frame = frame.assign(
        row=np.arange(600),
        user_id=rng.permutation(10**6)[:600],
        ticket=[f"T{i}" for i in range(600)],
        income=rng.permutation(10**6)[:600],
        site="x",
    )
    frame.loc[1, "income"] = frame.loc[0, "income"]
    leaky = frame.assign(refund=np.where(frame["label"] == "fraud", rng.random(600), np.nan))

    found = rarefind.inspect(frame, target="LABEL")

    said = " ".join(found["warnings"])
    assert [column["name"] for column in found["columns"]] == [
        "a",
        "b",
        "count",
        "colour",
        "income",
        "site",
    ]
    assert found["data"]["rows"] == 599
    for phrase in (
        "'row', 'user_id', 'ticket'",
        "1 row without a label",
        "2 rows have the same",
        "of no use: 'site'",
    ):
        assert phrase in said
    assert "gives away" not in said
    assert "'refund' alone gives away" in " ".join(
        rarefind.inspect(leaky, target="label")["warnings"]
    )
    assert rarefind.inspect(frame, target="label", keep="row")["data"]["features"] == 7


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,label\n", "no rows"),
        ("a,lable\n1,x\n2,y\n", "Did you mean 'lable'"),
        ("a,label\n1,x\n2,x\n", "only the class 'x'"),
        ("a,label,label\n1,2,x\n", "more than one column named 'label'"),
        ("a,label\n1,x\n2,y\n3,y,extra\n4,x\n", "line 4, has 3 fields"),
        ("a,label\n" + "".join(f"{i},{i / 7}\n" for i in range(99)), "looks continuous"),
        ("a;label\n" + "".join(f"{i};{i % 30},5\n" for i in range(99)), "looks continuous"),
        ("a,label\n" + "".join(f"1,c{i % 1001}\n" for i in range(4000)), "at most 1,000"),
        ('a,label\n1,x\n2,"y\nand so on\n4,x\n', "line 3, has a quote that is never closed"),
        ('a,b,label\n1,2,x\n1,2,y\n1,2,x\n2,"3,y\n3",y\n"4,\n",y\n', "line 7.*quote left open"),
        ("a,label\n1,x\n2,y\n" * 2 + "3,x\n", "Row 3 repeats the header"),
        ("1.5,x\n2.5,y\n3.5,x\n", "no header, so .* position from 0 to 1"),
        ("a;label\n1.250;x\n950;y\n", "'1.250' could start decimals .*--decimal"),
        ("a,label\n" + "1,x\n2,x\n3,x\n4,x\n5,x\n6,x\n7,y\n", "two or more rows"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_files_are_refused_with_the_cause(content, message):
    Path("data.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        table("data.csv")


def test_the_example_is_long_tailed():
    sizes = list(rarefind.inspect("example:digits")["data"]["classes"].values())
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[0] > 10 * sizes[-1]


def test_openml_data_brings_its_own_target(monkeypatch, frame):
    def fetch(name):
        assert name == "credit-g"
        return SimpleNamespace(frame=frame, target_names=["label"])

    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    assert rarefind.inspect("openml:credit-g")["target"] == "label"


def test_dates_and_booleans_keep_their_meaning_between_forms(frame):
    frame = frame.assign(day=pd.date_range("2024-01-01", periods=600), flag=frame["a"] > 0)
    frame.to_csv("data.csv", index=False)
    assert [column.kind for column in table("data.csv").columns[-2:]] == ["date", "category"]
    assert table("data.csv").fingerprints() == table(frame).fingerprints()
    flag = table(frame).columns[-1]
    assert flag.encode(pd.Series(["TRUE", "0", "yes", "maybe"])).tolist() == [1, 0, 1, -1]


@pytest.mark.slow
def test_every_real_table_reads_as_its_notes_describe(data):
    rows = [line.split(" | ") for line in (data / "README.md").read_text().splitlines()]
    described = [row for row in rows if row[0].endswith((".arff`", ".csv`", ".parquet`"))]
    assert len(described) > 20
    for path, target, count, features, classes, missing, *_ in described:
        found = rarefind.inspect(data / path.strip("| `"), target=target.strip("`"))
        sizes = {name: int(n) for name, n in (part.rsplit(": ", 1) for part in classes.split(", "))}
        assert found["data"] == {"rows": int(count), "features": int(features), "classes": sizes}
        assert sum(column["missing"] for column in found["columns"]) == int(missing)


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%m/%d/%Y %I:%M %p"]
)
def test_dates_in_other_forms_are_read_and_a_column_keeps_its_form(frame, form):
    days = pd.Series(pd.date_range("2024-01-01", periods=600))
    frame.assign(day=days.dt.strftime(form)).to_csv("data.csv", index=False)
    read = table("data.csv")
    assert read.fingerprints() == table(frame.assign(day=days)).fingerprints()
    assert read.columns[-1].encode(days[1:2].dt.strftime(form)) == read.values[1, -1]


def test_ambiguous_dates_are_refused_and_codes_are_not_numbers(frame):
    unclear = frame.assign(day=np.resize(["01/02/1970", "03/04/1970"], 600))
    with pytest.raises(InputError, match=r"day or the month first. Give --date-order"):
        table(unclear)
    assert table(unclear, date_order="dmy").values[0, -1] == 31
    assert table(unclear, date_order="mdy").values[0, -1] == 1
    assert table(unclear.assign(end="25/12/1970")).values[0, -2] == 31
    codes = {"seat": ["1A", "2A"], "span": ["5 kg", "5 g"], "band": ["10-20", "20-30"]}
    read = table(frame.assign(**{name: np.resize(words, 600) for name, words in codes.items()}))
    assert [column.kind for column in read.columns[-3:]] == ["category"] * 3


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        (["0.5", "1.250"], ["1.250"], [1.25]),
        (["0,5", "1.250"], ["1.250", "2,500"], [1250, 2.5]),
        (["0,5", "1.250"], ["1.25", "2.500"], [1.25, 2.5]),
        (["$1,250.62", "$3"], ["$2,000", "-$4", "($5.5)", "7", "1e-3"], [2000, -4, -5.5, 7, 0.001]),
        (["5 sec", "6 sec"], ["1e3 sec", "2-", None, "?"], [1000, -2, np.nan, np.nan]),
    ],
)
def test_a_column_keeps_the_spelling_of_its_numbers(frame, trained, given, expected):
    column = table(frame[["a", "label"]].assign(x=np.resize(trained, 600))).columns[-1]
    assert encode(pd.DataFrame({"x": given}), [column]).ravel() == pytest.approx(
        expected, nan_ok=True
    )
    assert column.read(pd.Series(["5 g"])).odd == {"5 g": 1}


def test_an_empty_row_inside_a_file_keeps_its_place():
    Path("new.csv").write_text("a,b\n1,2\n,\n3,4\n,\n\n")
    assert read_frame("new.csv")["a"].tolist() == ["1", "", "3"]


def test_a_cost_file_may_have_remarks_beside_numbered_classes():
    Path("costs.csv").write_text("true,0,1,note\n0,0,1,false alarm\n1,5,0,missed\n")
    assert read_costs("costs.csv") == {"0": {"0": 0, "1": 1}, "1": {"0": 5, "1": 0}}


@pytest.mark.parametrize(
    ("trained", "given", "days"),
    [
        ("%Y-%m-%d", ["13/01/1970", "01/02/1970", "3 Jan 1970"], [12, 31, 2]),
        ("%d/%m/%Y", ["01/02/1970", "1970-01-02", "01.03.1970 12:00"], [31, 1, 59.5]),
        ("%d/%m/%Y", ["01/02/1970", "01/13/1970"], [1, 12]),
    ],
)
def test_new_dates_may_have_another_format(frame, trained, given, days):
    written = pd.date_range("2024-01-01", periods=600).strftime(trained)
    column = table(frame.assign(day=written)).columns[-1]
    assert encode(pd.DataFrame({"day": given}), [column]).ravel().tolist() == days


def test_a_stray_word_among_dates_is_missing_and_named(frame):
    days = ["unknown", *pd.date_range("2024-01-01", periods=599).strftime("%d/%m/%Y")]
    found = rarefind.inspect(frame.assign(day=days), target="label")
    assert found["columns"][-1] == {"name": "day", "type": "date", "distinct": 599, "missing": 1}
    assert "dates of 'day', 'unknown' is read as missing (1 cell)" in found["warnings"][0]


@pytest.mark.parametrize("words", [["no", "Yes", "NO", "yes"], ["F", "true", "0", "T"]])
def test_a_boolean_has_two_levels_however_it_is_spelt(frame, words):
    read = table(frame.assign(flag=np.resize(words, 600), bit=np.resize([0, 1], 600)))
    assert read.values[:4, -2].tolist() == [0, 1, 0, 1]
    for column in read.columns[-2:]:
        assert column.encode(pd.Series(["Y", "false", "1"])).tolist() == [1, 0, 1]


def test_letters_that_are_codes_stay_apart(frame):
    assert table(frame.assign(cap=np.resize(["f", "n", "y"], 600))).columns[-1].levels == [*"fny"]


def test_gaps_and_infinities_leave_a_column_of_numbers(frame):
    cells = ["1.5", "?", "NA", " N/A", "", "inf", "-Infinity", "#DIV/0!", " 2"]
    read = table(frame.assign(x=np.resize(cells, 600)))
    assert read.values[:9, -1] == pytest.approx([1.5, *[np.nan] * 7, 2], nan_ok=True)


def test_a_column_that_was_empty_in_training_may_hold_anything(frame):
    column = table(frame.assign(remark="")).columns[-1]
    assert np.isnan(column.encode(pd.Series(["call back"]))).all()


def test_numbers_drowned_in_words_are_named(frame):
    doses = [f"below {i}" if i < 30 else str(i % 300 / 2) for i in range(600)]
    found = rarefind.inspect(frame.assign(dose=doses), target="label")
    said = " ".join(found["warnings"])
    assert "'dose' is mostly numbers" in said


def test_names_are_found_as_people_type_them(frame):
    frame = frame.rename(columns={"a": "Größe  cm"})
    assert [c.name for c in table(frame, drop="gro\u0308sse cm, COUNT").columns] == ["b", "colour"]


def test_paths_in_a_study_file_are_beside_it_however_they_are_written():
    Path("work").mkdir()
    Path("work/s.yaml").write_text(
        'Data: "tables\\new\\d\\u00e9.csv"\ntest:\xa0"..\\\\t.csv"\nstudy: 2024\n'
        'tracking uri: sqlite:///runs.db\nname: "a\\tb"\n',
        encoding="utf-16",
    )
    assert read_study_file(Path("work/s.yaml")) == {
        "data": str(Path("work/tables/new/dé.csv")),
        "test": str(Path("work/../t.csv")),
        "study": str(Path("work/2024")),
        "tracking_uri": f"sqlite:///{Path('work/runs.db')}",
        "name": "a\tb",
    }
