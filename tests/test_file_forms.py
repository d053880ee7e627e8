"""The same table in each form that people save: as data, as a test set and as rows to predict."""

import gzip
import json
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from helpers import imbalanced
from rarefind import InputError
from rarefind.config.settings import DataSettings, ReadSettings
from rarefind.data.columns import encode
from rarefind.data.costs import read_costs
from rarefind.data.sources import read_frame, read_pieces, read_raw
from rarefind.data.table import build_table
from rarefind.readers import delimited, size_limits


def table(data, test=None, **settings):
    how = DataSettings(**{"target": "label"} | settings)
    tested = None if test is None else read_raw(test, how)
    return build_table(read_raw(data, how), how, test=tested)[0]


def model_of(trained):
    return SimpleNamespace(**vars(trained), input_names=[c.name for c in trained.columns])


def as_predicted(data, trained, **settings):
    return encode(read_raw(data, ReadSettings(**settings), model_of(trained)), trained.columns)


@pytest.fixture(scope="module")
def clean():
    frame = imbalanced(120, names=("ok", "défaut")).round(2)
    return frame.assign(amount=((frame["a"].abs() * 2000).round() + 0.25))


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def saved(content, name="data.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def zipped(members):
    with zipfile.ZipFile("data.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "data.zip"


def workbook(sheets, **options):
    with pd.ExcelWriter("data.xlsx") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, **{"index": False} | options)
    return "data.xlsx"


def parquet_folder(frame):
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    for part in range(12):
        frame[part * 10 : part * 10 + 10].to_parquet(f"parts/part.{part}.parquet")
    return "parts"


def arff(frame):
    kinds = {"colour": "{red, green,'blue'}", "label": "{ok,défaut}", "amount": "INTEGER"}
    header = "".join(f"@ATTRIBUTE '{name}' {kinds.get(name, 'numeric')}\n" for name in frame)
    return f"% note\n@relation r\n{header}@data\n{as_csv(frame, header=False, na_rep='?')}"


def keel(frame):
    kinds = {"colour": "{red, green, blue}", "label": " {ok, défaut}"}
    header = "".join(f"@attribute {n}{kinds.get(n, ' real[-9.0, 9.0]')}\n" for n in frame)
    rows = as_csv(frame, header=False, na_rep="<null>").replace(",", ", ")
    return f"@relation r\n{header}@inputs a, b\n@outputs label\n@data\n{rows}"


def with_second_line(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


def in_german(frame):
    amounts = frame["amount"].map("{:,}".format).str.translate(str.maketrans(",.", ".,"))
    return as_csv(frame.assign(amount=amounts), sep=";", decimal=",")


TEXTS = {
    "semicolons, decimal commas and thousands": in_german,
    "quoted decimal commas": lambda f: as_csv(f, decimal=","),
    "tabs": lambda f: as_csv(f, sep="\t"),
    "byte-order mark and CRLF": lambda f: as_csv(f, lineterminator="\r\n").encode("utf-8-sig"),
    "CR and no last line end": lambda f: as_csv(f, lineterminator="\r").strip(),
    "UTF-16": lambda f: as_csv(f).encode("utf-16"),
    "Windows code page": lambda f: as_csv(f).encode("cp1252"),
    "all quoted": lambda f: as_csv(f, quoting=1),
    "single quotes": lambda f: as_csv(f, quoting=2, quotechar="'"),
    "spaces before quotes": lambda f: as_csv(f, quoting=1).replace(",", ", "),
    "title and empty rows": lambda f: f"Export of May\n\n{as_csv(f)},,,,,\n\n",
    "export details": lambda f: f"sep=,\nBy,Ann,on,1 May,,\nRows,120,,,,\n,,,,,\n{as_csv(f)}",
    "group names above": lambda f: f"Size,Size,Other,Other,Other,Other\n{as_csv(f)}",
    "units below": lambda f: with_second_line(as_csv(f), "cm,kg,,,,EUR"),
    "one unit below": lambda f: with_second_line(as_csv(f), ",,,,,$"),
    "unnamed index": lambda f: as_csv(f.set_axis(np.arange(len(f)) % 60), index=True),
    "row names as R writes them": lambda f: as_csv(f, index=True, index_label=False),
    "a separator after each row": lambda f: as_csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "question marks": lambda f: as_csv(f, na_rep="?"),
    "spaces after commas": lambda f: as_csv(f, na_rep="N/A").replace(",", ", "),
    "currency": lambda f: as_csv(f.assign(amount=f["amount"].map("${:,}".format))),
    "bracketed negatives": lambda f: as_csv(f.assign(a=[f"({-a})" if a < 0 else a for a in f.a])),
    "thousands": lambda f: as_csv(f.assign(amount=f["amount"].map("{:,}".format))),
}
FORMS = {name: lambda f, text=text: saved(text(f)) for name, text in TEXTS.items()} | {
    "gzip": lambda f: saved(gzip.compress(in_german(f).encode("utf-16")), "data.CSV.GZ"),
    "zip": lambda f: zipped({"d/t.csv": as_csv(f), "__MACOSX/._t.csv": "?", "README.txt": "Hi"}),
    "zipped Parquet": lambda f: zipped({"t.parquet": f.to_parquet()}),
    "Parquet": lambda f: saved(f.to_parquet(), "data.parquet"),
    "Parquet folder": parquet_folder,
    "Excel": lambda f: workbook({"rows": f}, na_rep="N/A"),
    "Excel with notes and margins": lambda f: workbook(
        {"notes": pd.DataFrame({"About": ["May"]}), "rows": f}, startrow=2, startcol=1, index=True
    ),
    "JSON Lines": lambda f: saved(f.to_json(orient="records", lines=True), "data.jsonl"),
    "JSON list": lambda f: saved(f.to_json(orient="records", indent=1), "data.json"),
    "JSON by column": lambda f: saved(f.to_json(), "data.json"),
    "JSON by row": lambda f: saved(f.to_json(orient="index", indent=1), "data.json"),
    "JSON split": lambda f: saved(f.to_json(orient="split"), "data.json"),
    "JSON table": lambda f: saved(f.to_json(orient="table", index=False), "data.json"),
    "ARFF": lambda f: saved(arff(f), "data.arff"),
    "KEEL": lambda f: saved(keel(f), "data.dat"),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_rows(form, clean):
    file, expected = FORMS[form](clean), table(clean)
    read = table(file)
    assert read.fingerprints() == expected.fingerprints()
    np.testing.assert_array_equal(as_predicted(clean, read), expected.values)
    np.testing.assert_array_equal(as_predicted(file, expected), expected.values)
    assert table(clean, test=file).fingerprints() == table(clean, test=clean).fingerprints()


@pytest.mark.slow
@pytest.mark.parametrize("position", [0, 2, 5])
@pytest.mark.parametrize("form", ["csv", "excel"])
def test_without_a_header_the_target_is_a_position(clean, position, form):
    def headerless(frame):
        if form == "excel":
            return workbook({"rows": frame}, header=False)
        return saved(f"Export of May\n{as_csv(frame, header=False)}")

    features = clean.drop(columns="label")
    whole = features.copy()
    whole.insert(position, "label", clean["label"])
    expected, nameless = table(whole), table(headerless(whole), target=position)

    assert list(nameless.fingerprints().values()) == list(expected.fingerprints().values())
    for rows in (whole, features, whole[:1], features[:1]):
        file = headerless(rows)
        for trained in (nameless, expected):
            np.testing.assert_array_equal(as_predicted(file, trained), expected.values[: len(rows)])
    np.testing.assert_array_equal(as_predicted(features, nameless), expected.values)
    np.testing.assert_array_equal(
        table(whole, test=headerless(whole)).values[120:], expected.values
    )
    with pytest.raises(InputError, match=f"has 6 columns.*classes at position {position}"):
        as_predicted(headerless(features.assign(extra=7.5)), expected)


def test_a_target_is_not_taken_for_a_feature_where_a_column_was_dropped(clean):
    trained = table(clean[["a", "count", "label"]], drop="a")
    file = saved(as_csv(clean[["a", "count"]], header=False))
    np.testing.assert_array_equal(as_predicted(file, trained), trained.values)
    with pytest.raises(InputError, match=r"could be 'a', 'count', or 'count', '\(target\)'"):
        as_predicted(saved(as_csv(clean[["count", "label"]], header=False)), trained)


@pytest.mark.parametrize(
    ("header", "row", "target", "names"),
    [
        ("", "low,high,{label}", "2", ["0", "1"]),
        ("size,cost,label", "low,high,{label}", "label", ["size", "cost"]),
        ("400.5,401.5,label", "0.{i},1.{i},{label}", "label", ["400.5", "401.5"]),
        ("tags,label", "a|b|c|{i}|d,{label}", "label", ["tags"]),
        ("text,n,label", '"a; b\n\nc;d",0.{i},{label}', "label", ["text", "n"]),
        ("0,1,2", "0.{i},1.{i},{label}", "2", ["0", "1"]),
        ("a,b,yes", "0.{i},1.{i},{label}", "yes", ["a", "b"]),
    ],
)
def test_a_header_is_told_from_a_row_of_data(header, row, target, names):
    rows = [row.format(i=i, label="no" if i % 4 else "yes") for i in range(40)]
    read = table(saved("\n".join([header, *rows])), target=target, keep=names)
    assert ([column.name for column in read.columns], read.own_rows) == (names, 40)


@pytest.mark.parametrize(
    ("content", "setting", "value", "first"),
    [
        (lambda: saved("0,1,2\n5,6,1\n7,8,2\n"), "header", False, [0, 1]),
        (lambda: saved("a;b;2\n1,250;3;x\n2;4;y\n"), "decimal", ",", [1.25, 3]),
        (lambda: saved("a;b;2\n1.250;3;x\n2;4;y\n"), "decimal", ",", [1250, 3]),
        (
            lambda: saved("a,b,2\n1,2,верно\n3,4,нет\n".encode("cp1251")),
            "encoding",
            "cp1251",
            [1, 2],
        ),
        (lambda: saved("a b 2\n1,5 2 x\n3 4 y\n5 6 x\n"), "delimiter", "space", [1.5, 2]),
        (
            lambda: workbook(
                {n: pd.DataFrame({"a": [len(n), 0], "b": 1, "2": [*"xy"]}) for n in ("May", "June")}
            ),
            "sheet",
            "june",
            [4, 1],
        ),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_setting_that_settles_it(
    content, setting, value, first
):
    with pytest.raises(InputError, match=f"--{setting}"):
        table(content(), target="2")
    assert table(content(), target="2", **{setting: value}).values[0].tolist() == first


def test_a_doubtful_mark_is_not_settled_by_training_on_another_dialect(clean):
    row = saved("a;b;count;colour;amount\n1;2;3;red;1,250\n", "new.csv")
    with pytest.raises(InputError, match="--decimal"):
        as_predicted(row, table(clean))
    assert as_predicted(row, table(saved(in_german(clean))))[0, -1] == 1.25


def test_typed_cells_keep_their_value_among_text():
    cells = {"x": [1.234, "2,5", "?"], "day": pd.date_range("1970-01-02", periods=3)}
    read = table(workbook({"rows": pd.DataFrame(cells | {"label": [1.0, 0.0, 1.0]})}))
    np.testing.assert_array_equal(read.values, [[1.234, 1], [2.5, 2], [np.nan, 3]])
    assert list(map(repr, read.classes)) == ["0", "1"]


def test_json_records_may_nest_and_lack_fields():
    records = [{"card": {"age": 3}, "label": "x"}, {"n": 1.5, "label": "y"}]
    read = table(saved("\n\n".join(map(json.dumps, records)), "data.jsonl"))
    assert [column.name for column in read.columns] == ["card.age", "n"]
    np.testing.assert_array_equal(read.values, [[3, np.nan], [np.nan, 1.5]])


def test_keel_names_its_target_and_a_partition_is_a_column(clean):
    assert table(saved(keel(clean), "data.dat"), target=None).target == "label"
    clean.to_parquet("parts", partition_cols=["label"])
    assert table("parts").overview() == table(clean).overview()


def test_an_accent_far_down_a_file_decides_its_encoding():
    file = saved(("a,b\n" + "1,plain\n" * 50_000 + "2,café\n").encode("cp1252"))
    assert read_frame(file)["b"].iloc[-1] == "café"


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix, sparse.coo_array])
def test_arrays_are_read_by_position(kind):
    numbers = np.array([[0, 1.5, 0], [1, 0, 2.5], [0, 0, 0]])
    read = table(kind(numbers), target=0)
    np.testing.assert_array_equal(read.values, numbers[:, 1:])
    np.testing.assert_array_equal(as_predicted(kind(numbers[:, 1:]), read), numbers[:, 1:])


@pytest.mark.parametrize(
    "write",
    [
        lambda f: saved(as_csv(f, sep=";", decimal=",").encode("utf-16")),
        lambda f: workbook({"costs": f}, startrow=1),
        lambda f: saved(f.to_json(orient="records", lines=True), "costs.jsonl"),
        lambda f: saved(f.to_parquet(), "costs.parquet"),
    ],
)
def test_a_cost_file_comes_in_the_same_forms(write):
    costs = pd.DataFrame({"true": [0, 1], "0": [0, 7.5], "1": [1, 0]})
    assert read_costs(write(costs)) == {"0": {"0": 0, "1": 1}, "1": {"0": 7.5, "1": 0}}


@pytest.fixture
def long(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 5000)
    remarks = np.resize(["plain", 'two\nlines; "quoted"', ""], 2520)
    return imbalanced(2520).round(3).assign(remark=remarks)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [700, 1259, 10**6])
@pytest.mark.parametrize(
    "write",
    [
        lambda f: saved(as_csv(f, sep=";", decimal=",") + ";;;;;\n" * 2000),
        lambda f: saved(gzip.compress(as_csv(f, header=False).encode()), "data.csv.gz"),
        lambda f: saved(f.to_parquet(row_group_size=400), "data.parquet"),
    ],
)
def test_pieces_add_up_to_the_whole(long, write, rows):
    trained = table(long)
    model = model_of(trained)
    pieces = list(read_pieces(write(long), None, rows, model))
    assert [piece.frame.index[0] for piece in pieces] == list(range(0, 2520, rows))
    np.testing.assert_array_equal(
        np.concatenate([encode(piece, trained.columns) for piece in pieces]), trained.values
    )


def test_a_late_piece_keeps_the_decimal_mark_and_the_row_numbers_of_its_file(clean):
    file = saved("a\n" + '"0,5"\n' * 1000 + "1.250\nhigh\n")
    *_, thousand, word = read_pieces(file, None, 1)
    assert encode(thousand, table(clean).columns[:1]).item() == 1250
    assert word.cells("a").to_dict() == {1001: "high"}


def test_a_ragged_line_is_named_however_far_down_it_is(long):
    text = as_csv(long)
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}, has 2 fields"):
        read_frame(saved(f"{text}1,2"))


def test_a_file_with_only_a_header_is_one_empty_piece():
    (piece,) = read_pieces(saved("a,b"), None, 10)
    assert (list(piece.frame.columns), len(piece.frame)) == (["a", "b"], 0)


@pytest.mark.parametrize("form", ["tabs", "gzip", "Parquet", "Parquet folder", "Excel", "ARFF"])
def test_the_limit_on_cells_holds_for_every_form(form, clean, monkeypatch):
    monkeypatch.setattr(size_limits, "MOST_CELLS", 500)
    with pytest.raises(InputError, match=r"too large.*500 cells"):
        read_frame(FORMS[form](clean))


def test_pieces_are_free_of_the_limits_on_a_whole_table(long, monkeypatch):
    monkeypatch.setattr(size_limits, "MOST_ROWS", 2000)
    monkeypatch.setattr(size_limits, "MOST_BYTES", 2000)
    assert sum(len(p.frame) for p in read_pieces(saved(as_csv(long)), None, 1000)) == 2520
    with pytest.raises(InputError, match="too large"):
        read_frame("data.csv")


def test_what_would_unpack_beyond_memory_is_refused_first(monkeypatch):
    with pytest.raises(InputError, match="5,000,000 rows by 50,000 columns"):
        read_frame(sparse.coo_array((5_000_000, 50_000)))
    monkeypatch.setattr(size_limits, "FREELY_UNPACKED_BYTES", 10**5)
    zeros = b"0,0\n" * 10**6
    for bomb in (saved(gzip.compress(zeros), "t.gz"), zipped({"t.csv": zeros})):
        with pytest.raises(InputError, match="unpacks to over 200 times"):
            read_frame(bomb)
    with pytest.raises(InputError, match="unpacks to over 200 times"):
        read_frame(Path("data.zip").rename("data.xlsx"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "cannot be read"),
        ("t.zip", b"a,b\n", "not a zip file"),
        ("t.parquet", b"a,b\n1,2\n3,4\n", "cannot be read"),
        ("t.xlsx", b"a,b\n", "not a readable workbook"),
        ("t.csv", bytes(range(256)), "not a table"),
        ("t.jsonl", b'{"a": 1}\n\n{"a": 2,\n', "line 3, is not valid JSON"),
        ("t.json", b"[1, 2]", "not a table of records"),
        ("t.arff", b"@relation r\n@attribute a real\n@data\n1,2%\n", "line 4"),
        ("t.csv", b"\n,,\n", "is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_with_the_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read_frame(saved(content, name))


def test_an_archive_or_a_folder_must_hold_one_table():
    with pytest.raises(InputError, match=r"several files: 'train.csv', 'test.csv'"):
        read_frame(zipped({"train.csv": "a\n1\n", "test.csv": "a\n2\n"}))
    with pytest.raises(InputError, match="no Parquet files"):
        read_frame(".")
