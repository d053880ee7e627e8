from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import rarefind
from helpers import imbalanced
from rarefind import InputError
from rarefind.data.columns import encode
from rarefind.data.costs import read_costs
from rarefind.data.sources import read_frame
from rarefind.engine.planning import plan_study


def table(data, **settings):
    return plan_study(data, None, {"target": "label"} | settings).table


@pytest.fixture
def clean():
    frame = imbalanced(200, names=("ok", "défaut")).round(2)
    return frame.assign(amount=(frame["a"].abs() * 2000).round(2) + 0.25)


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


FORMS = {
    "semicolons and decimal commas": lambda f: as_csv(f, sep=";", decimal=",").encode(),
    "tabs": lambda f: as_csv(f, sep="\t").encode(),
    "byte-order mark and CRLF": lambda f: as_csv(f, lineterminator="\r\n").encode("utf-8-sig"),
    "UTF-16": lambda f: as_csv(f).encode("utf-16"),
    "Windows code page": lambda f: as_csv(f).encode("cp1252"),
    "all quoted": lambda f: as_csv(f, quoting=1).encode(),
    "title and empty rows": lambda f: f"Export of May\n\n{as_csv(f)},,,,,\n\n".encode(),
    "unnamed index": lambda f: as_csv(f, index=True).encode(),
    "question marks": lambda f: as_csv(f, na_rep="?").encode(),
    "spaces after commas": lambda f: as_csv(f, na_rep="N/A").replace(",", ", ").encode(),
    "currency": lambda f: as_csv(f.assign(amount=f["amount"].map("${:,}".format))).encode(),
    "units and bracketed negatives": lambda f: as_csv(
        f.assign(
            count=f["count"].map("{} kg".format), a=f["a"].map(lambda a: f"({-a})" if a < 0 else a)
        )
    ).encode(),
    "thousands": lambda f: as_csv(f.assign(amount=f["amount"].map("{:,}".format))).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_frame(form, clean):
    Path("data.csv").write_bytes(FORMS[form](clean))
    read, expected = table("data.csv"), table(clean)
    assert read.classes == ["défaut", "ok"]
    assert [(c.name, c.kind, c.words) for c in read.columns] == [
        (c.name, c.kind, c.words) for c in expected.columns
    ]
    assert read.values == pytest.approx(expected.values, nan_ok=True)
    assert (read.labels == expected.labels).all()


def test_parquet_and_arff_read_like_the_frame(clean):
    clean.to_parquet("data.parquet")
    kinds = {"colour": "{red, green,'blue'}", "label": "{ok,défaut}"}
    header = "".join(f"@ATTRIBUTE '{name}' {kinds.get(name, 'numeric')}\n" for name in clean)
    rows = as_csv(clean, header=False, na_rep="?")
    Path("data.arff").write_text(f"% note\n@relation r\n{header}@data\n{rows}", encoding="utf-8")
    assert table("data.parquet").fingerprints() == table(clean).fingerprints()
    assert table("data.arff").fingerprints() == table(clean).fingerprints()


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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,label\n", "no rows"),
        ("a,lable\n1,x\n2,y\n", "Did you mean 'lable'"),
        ("a,label\n1,x\n2,x\n", "only the class 'x'"),
        ("a,a,label\n1,2,x\n", "more than one column named 'a'"),
        ("a,label\n1,x\n2,y\n3,y,extra\n4,x\n", "line 4, has 3 fields"),
        ("a,label\n" + "".join(f"{i},{i / 7}\n" for i in range(99)), "looks continuous"),
        ("a,label\n" + "1,x\n2,x\n3,x\n4,x\n5,x\n6,x\n7,y\n", "two or more rows"),
    ],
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


def test_every_real_table_reads_as_its_notes_describe(data):
    rows = [line.split(" | ") for line in (data / "README.md").read_text().splitlines()]
    described = [row for row in rows if row[0].endswith((".arff`", ".csv`", ".parquet`"))]
    assert len(described) > 20
    for path, target, count, features, classes, missing, *_ in described:
        found = rarefind.inspect(data / path.strip("| `"), target=target.strip("`"))
        sizes = {name: int(n) for name, n in (part.rsplit(": ", 1) for part in classes.split(", "))}
        assert found["data"] == {"rows": int(count), "features": int(features), "classes": sizes}
        assert sum(column["missing"] for column in found["columns"]) == int(missing)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"])
def test_dates_in_other_forms_are_read_and_a_column_keeps_its_form(frame, form):
    days = pd.Series(pd.date_range("2024-01-01", periods=600))
    frame.assign(day=days.dt.strftime(form)).to_csv("data.csv", index=False)
    read = table("data.csv")
    assert read.fingerprints() == table(frame.assign(day=days)).fingerprints()
    assert read.columns[-1].encode(days[1:2].dt.strftime(form)) == read.values[1, -1]


def test_ambiguous_dates_are_refused_and_codes_are_not_numbers(frame):
    with pytest.raises(InputError, match="day or the month first"):
        table(frame.assign(day=np.resize(["01/02/2024", "03/04/2024"], 600)))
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
    with pytest.raises(InputError, match="row 1 has '5 g'"):
        column.encode(pd.Series(["5 g"]))


def test_an_empty_row_inside_a_file_keeps_its_place():
    Path("new.csv").write_text("a,b\n1,2\n,\n3,4\n,\n\n")
    assert read_frame("new.csv")["a"].tolist() == ["1", "", "3"]


def test_a_cost_file_may_have_remarks_beside_numbered_classes():
    Path("costs.csv").write_text("true,0,1,note\n0,0,1,false alarm\n1,5,0,missed\n")
    assert read_costs("costs.csv") == {"0": {"0": 0, "1": 1}, "1": {"0": 5, "1": 0}}
