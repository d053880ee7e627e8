"""A value means the same in any container, and a code is never taken for a quantity."""

import json
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from scipy import sparse

import rarefind
from helpers import QUICK
from rarefind.config.settings import DataSettings
from rarefind.data.columns import DateColumn, code_of, codes, encode, stored_column
from rarefind.data.sources import read_frame, read_pieces, read_raw
from rarefind.data.table import build_table

ROWS = 120


def table(data, **given):
    how = DataSettings(target="label", **given)
    return build_table(read_raw(data, how), how)


def labelled(**columns):
    cells = {name: (list(each) * ROWS)[:ROWS] for name, each in columns.items()}
    return pd.DataFrame({"label": ["ok", "ok", "bad"] * (ROWS // 3)} | cells)


def column_of(cells, **given):
    """The column, its values and the notes, when read from CSV."""
    labelled(x=cells).to_csv("data.csv", index=False)
    read, notes = table("data.csv", **given)
    return read.columns[0], read.values[: len(cells), 0], " ".join(notes)


def as_model(read):
    return SimpleNamespace(**vars(read), input_names=[column.name for column in read.columns])


def scored(data, read):
    return encode(read_raw(data, None, as_model(read)), read.columns)


def days(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp() / 86400


def written(frame, form):
    """As pandas writes each form by default."""
    if form == "arrow":
        return pa.Table.from_pandas(frame)
    if form == "records":
        return frame.reset_index().to_dict("records")
    if form == "json":  # It keeps no name for the index.
        frame = frame.reset_index()
    name = f"data.{form}"
    getattr(frame, {"xlsx": "to_excel"}.get(form, f"to_{form}"))(name)
    return name


def cells_of(values, dtype=None):
    """A column with a gap, in which each of some distinct values comes several times."""
    distinct = st.lists(values, min_size=3, max_size=8, unique=True)
    return distinct.map(lambda some: pd.Series(([*some, None] * ROWS)[:ROWS], dtype=dtype))


MOMENTS = st.datetimes(datetime(1985, 1, 1), datetime(2040, 1, 1))
TYPED_TABLES = st.fixed_dictionaries(
    {
        "amount": cells_of(st.integers(-(10**6), 10**6).map(lambda n: (n + 0.5) / 100), float),
        "count": cells_of(st.integers(2, 90), "Int64"),
        "town": cells_of(st.sampled_from(["Łódź", "a, b", 'the "Hub"', "V45", "x y", "Köln"])),
        "zip": cells_of(st.integers(1, 9999).map("{:05}".format), "str"),
        "shop": cells_of(st.integers(0, 99).map(lambda n: str(1234567890123456700 + n)), "str"),
        "seen": cells_of(MOMENTS.map(lambda at: at.replace(microsecond=0)), "datetime64[us]"),
        "clock": cells_of(st.times().map(lambda at: at.replace(microsecond=0))),
        "wait": cells_of(st.integers(1, 10**6).map(lambda n: timedelta(seconds=n)), "m8[us]"),
        "card": cells_of(st.integers(2, 90)).map(
            lambda ages: ages.map(
                lambda age: {"age": age + 0.5, "kind": "ab"[int(age) % 2]}, "ignore"
            )
        ),
    }
)


KINDS = dict.fromkeys(["town", "zip", "shop", "card.kind"], "category")
KINDS |= dict.fromkeys(["amount", "count", "card.age"], "number")
KINDS |= {"seen": "date", "clock": "time", "wait": "duration"}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """One that has a weight for every kind of column."""
    frame = labelled(
        amount=[-900.5, 0.5, 7000.5, 3.5],
        count=[2, 40, 90, 7, 9],
        town=["Łódź", "V45", "Köln", "a, b"],
        zip=["00001", "00002"],
        shop=["1234567890123456700", "1234567890123456701"],
        seen=pd.date_range("1985-01-01", "2040-01-01", periods=7),
        clock=[time(1), time(9), time(23), time(12)],
        wait=pd.to_timedelta([1, 10**4, 10**6, 50], "s"),
        card=[{"age": 3.5, "kind": "a"}, {"age": 80.5, "kind": "b"}],
    )
    space = {"resamplers": ["none"], "learners": {"logistic_regression": {"C": 1.0}}}
    given = QUICK | {"space": space, "trials": 1, "study": tmp_path_factory.mktemp("m") / "study"}
    return rarefind.search(frame, target="label", **given).model


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rarefind.model.input_checks.InputWarning")
@pytest.mark.filterwarnings("ignore:The default formatting")
@pytest.mark.parametrize("form", ["csv", "xlsx", "json", "parquet", "arrow", "records"])
@settings(
    derandomize=True,
    phases=[Phase.generate],  # To shrink a failure through real files takes many minutes.
    max_examples=3,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(columns=TYPED_TABLES, rows=st.integers(25, 150))
def test_a_typed_table_reads_the_same_from_every_form_whole_or_in_pieces(
    model, form, columns, rows
):
    frame = labelled().assign(**columns).set_index("town")
    expected, source = table(frame)[0], written(frame, form)
    assert {column.name: column.kind for column in expected.columns} == KINDS
    np.testing.assert_array_equal(scored(source, expected), expected.values)
    pieces = read_pieces(source, None, rows, as_model(expected))
    in_pieces = np.vstack([encode(piece, expected.columns) for piece in pieces])
    np.testing.assert_array_equal(in_pieces, expected.values)
    cells = read_raw(source, None, as_model(expected)).frame
    for column, values in zip(expected.columns, expected.values.T, strict=True):
        if column.kind != "duration" or form not in ("xlsx", "json"):
            singly = [column.encode_value(cell) for cell in cells[column.name]]
            np.testing.assert_array_equal(singly, values)

    answers = [model.predict_frame(each, allow_shift=True).to_numpy() for each in (frame, source)]
    np.testing.assert_array_equal(*answers)

    own = table(source)[0].fingerprints()
    # These two forms write a duration as a bare number, which only a trained model can place.
    lost = {"column 'wait'"} if form in ("xlsx", "json") else set()
    assert own.keys() == expected.fingerprints().keys()
    assert {name for name, mark in expected.fingerprints().items() if own[name] != mark} == lost


@pytest.mark.parametrize(
    ("cells", "sign"),
    [
        ([*map(str, range(400, 430)), "250.83", "V45", "E909"], "letters are in 6 cells"),
        (
            [*(f"{n}.{n % 9}" for n in range(400, 478)), "V45.81", "E849.0"],
            "letters are in 2 cells",
        ),
        ([*map(str, range(10, 38)), "2A", "2B"], "letters are in 8 cells"),
        (["008.45", "250.10", "250.1", "401"], "a zero leads in 30 cells"),
        (["4111111111111111", "5500000000000004"], "15 digits or more in 120 cells"),
        (["02116", "50852", "2116"], "a zero leads in 40 cells"),
        ([str(1234567890123456000 + n) for n in range(3)], "15 digits or more in 120 cells"),
    ],
)
def test_codes_are_levels_unless_declared_numeric(cells, sign):
    column, _, said = column_of(cells)
    assert column.levels == sorted(cells)
    assert sign in said
    assert "--numeric" in said
    assert column_of(cells, numeric="x")[1][0] == float(cells[0])


def test_a_name_settles_what_the_cells_leave_open():
    cells = [*map(str, range(100, 130)), "V45"]
    frame = labelled(diag=cells, dose=cells, amount=["0000120", "0000035"], branch=["0120", "0035"])
    kinds = [column.kind for column in table(frame)[0].columns]
    assert kinds == ["category", "number", "number", "category"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["USD 12.50", "USD -3"], [12.5, -3]),
        (["$ (5.00)", "$ -", "$ 1,200.00"], [-5, 0, 1200]),
        (["12kg", "4.5 kg"], [12, 4.5]),
        (["1 year", "3 years"], [1, 3]),
    ],
)
def test_a_number_may_have_its_unit_beside_it(cells, expected):
    assert column_of(cells)[1].tolist() == expected


def test_a_code_finds_its_level_after_passing_through_a_number_but_never_another():
    column = column_of(["02116", "00007", "1234567890123456001", "1234567890123456002"])[0]
    given = [2116, 7.0, 1234567890123456002, "1234567890123456003", 1234567890123456001.0]
    assert [column.encode_value(cell) for cell in given] == [1, 0, 3, -1, -1]


def test_long_codes_beside_a_null_stay_exact():
    shops = [1234567890123456001, None, 1234567890123456002]
    records = [{"shop": shop, "label": f"c{at % 2}"} for at, shop in enumerate(shops * 4)]
    Path("data.json").write_text(json.dumps(records))
    for source in (records, "data.json", pa.Table.from_pylist(records)):
        np.testing.assert_array_equal(table(source)[0].values[:3, 0], [0, np.nan, 1])


def test_codes_are_one_whatever_their_type_case_or_spacing():
    cells = pd.Series([7, "7", 7.0, " Ab\xa0c", "ab  C", None, "?", 2**63 + 1], dtype=object)
    assert codes(cells).tolist() == ["7", "7", "7", "ab c", "ab c", "", "", "9223372036854775809"]
    assert code_of(np.nan) == ""


def test_spellings_of_a_level_are_one_and_a_declared_mark_is_a_level():
    column, values, said = column_of(["Acme Tools", "ACME\xa0TOOLS\u200b", "Acme Tools", "Bolt"])
    assert (column.levels, values.tolist()) == (["Acme Tools", "Bolt"], [0, 0, 0, 1])
    assert "30 cells. Use --keep" in said
    assert column_of(["O'Hare", "O\u2019Hare"])[1].tolist() == [0, 0]
    assert column_of(["aB3", "Ab3"], keep="x")[1].tolist() == [1, 0]
    assert column_of(["?", "NA", "low", ""], categorical="x")[0].levels == ["?", "NA", "low"]
    assert column_of(["US", "NA", "DE", ""])[0].levels == ["DE", "NA", "US"]
    assert column_of(["none", "mild", "?"])[0].levels == ["mild", "none"]
    assert column_of(["NA", "mild", "severe", ""])[0].levels == ["mild", "severe"]


@pytest.mark.parametrize("page", ["cp1250", "iso8859-2"])
def test_levels_match_between_unicode_and_a_latin_code_page(page):
    frame = labelled(town=["Białystok", "Poznań", "Świdnica"])
    frame.to_csv("data.csv", index=False, encoding=page)
    garbled, (note,) = table("data.csv")
    assert "--encoding" in note
    np.testing.assert_array_equal(scored(frame, garbled), garbled.values)
    np.testing.assert_array_equal(scored("data.csv", table(frame)[0]), table(frame)[0].values)


@pytest.mark.parametrize(
    ("trained", "given", "expected"),
    [
        (["12.3%", "7%", "40%"], [0.123, 0.5], [0.123, 0.5]),
        (["12.3%", "7%", "40%"], ["12.3", "0.5", "30"], [0.123, 0.005, 0.3]),
        ([0.12, 0.07, 0.4], ["12.3%"], [0.123]),
        ([12, 7, 40], ["12.3%"], [12.3]),
    ],
)
def test_a_percentage_means_what_it_did_in_training(trained, given, expected):
    assert encode(pd.DataFrame({"x": given}), [column_of(trained)[0]]).ravel().tolist() == expected


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T14:05:00+00:00",
        "2024-01-31 15:05:00.000 +0100",
        "2024/01/31 14:05 UTC",
        "31JAN2024:14:05:00",
        "31jan2024 14:05:00",
        "31-JAN-24 02.05.00.000000 PM",
        "2024-01-31-14.05.00.000000",
        "Jan 31 2024  2:05PM",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "Wed Jan 31 09:05:00 EST 2024",
        "Wednesday, January 31st, 2024 at 2:05 p.m.",
        "31.01.2024 14:05",
        "1/31/24 2:05 PM",
        "20240131T140500Z",
        "2024-W05-3T14:05",
        "/Date(1706709900000)/",
        "31 janv. 2024 14h05",
        "31. Januar 2024 14:05",
        "2024年1月31日 14:05",
        "#1/31/2024 2:05:00 PM#",
        "2024-01-31 14:05:00 +0000 UTC",
        "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_a_moment_as_programs_write_it(text):
    column, values, _ = column_of([text])
    assert (column.kind, values[0]) == ("date", days(2024, 1, 31, 14, 5))


def test_two_digit_years_fall_in_the_century_that_fits():
    years = range(1930, 2007)
    expected = [days(year, 3, 15) for year in years]
    short = [f"03/15/{year % 100:02}" for year in years]
    column = column_of([f"{year}-03-15" for year in years])[0]
    assert encode(pd.DataFrame({"x": short}), [column]).ravel().tolist() == expected
    _, values, said = column_of(short)
    assert values.tolist() == expected
    assert "from 1930 to 2006" in said


def test_two_digit_years_are_noted_only_if_their_century_is_in_doubt():
    assert not column_of(["03/15/98", "03/16/13"])[2]
    born = table(labelled(born=[f"03/15/{year}" for year in range(20, 45)]))[0]
    assert born.values[0, 0] == days(1920, 3, 15)


def test_two_digit_years_reach_the_earliest_of_training():
    trained = pd.date_range("1940-01-01", "2006-01-01", periods=999).insert(0, "1932-05-25")
    frame = pd.DataFrame({"label": np.resize([0, 1], 1000), "x": trained})
    assert table(frame)[0].columns[0].encode_value("05/25/32") == days(1932, 5, 25)


def test_short_dates_are_not_taken_for_versions_nor_versions_for_dates():
    assert column_of(["3.9.18", "3.10.13", "3.11.10"])[0].kind == "category"
    cells = [f"{day}.{month}.24" for month in (1, 2) for day in range(1, 29)]
    assert column_of(cells)[1][:2].tolist() == [days(2024, 1, 1), days(2024, 1, 2)]


@pytest.mark.parametrize("mark", ["9999-12-31", "1900-01-01", "0001-01-01", "30/12/1899"])
def test_a_date_that_stands_for_unknown_is_missing_unless_kept(mark):
    cells = [mark, "1950-06-01", "1960-01-01", *(f"2024-03-{day}" for day in range(10, 27))]
    column, values, said = column_of(cells)
    assert np.isnan(values).tolist() == [True] + [False] * 19
    assert np.isnan(column.encode_value(mark))
    assert "missing (6 cells). Use --keep" in said
    assert np.isfinite(column_of(cells, keep="x")[1]).all()


def test_serial_numbers_among_dates_are_dates():
    cells = [date(2024, 1, day) if day % 2 else 45291 + day for day in range(1, 31)]
    column, values, said = column_of(cells)
    assert values.tolist() == [days(2024, 1, day) for day in range(1, 31)]
    assert "60 bare numbers" in said
    others = [20240131, 1706659200, 1706659200000]
    assert {column.encode_value(number) for number in others} == {days(2024, 1, 31)}
    assert column.read(pd.Series([12, 999999])).odd.total() == 2


@pytest.mark.parametrize(
    "first", [45292, 20240101, 1704067200, "Jan-24", "2024Q1", "2024m1", "Q1 2024", 20240101000000]
)
def test_a_column_named_as_a_date_may_be_all_numbers_or_months(first):
    read, _ = table(labelled(order_date=[first], price=[45292]))
    assert read.values[0].tolist() == [days(2024, 1, 1), 45292]


@pytest.mark.parametrize("count", [45292, 1704067200, 1704067200000])
def test_a_date_meets_a_column_that_training_had_as_its_counts(count):
    assert column_of([count - 9, count - 5])[0].encode_value("2024-01-01") == count
    assert column_of([12, 90])[0].read_value("2024-01-01") is None


def test_a_time_of_day_and_a_duration_are_kinds_of_their_own():
    clock, values, _ = column_of(["06:00:00", "6:00 PM", "0:45"])
    assert (clock.kind, values.tolist()) == ("time", [0.25, 0.75, 1 / 32])
    assert clock.encode_value(time(12)) == clock.encode_value(0.5) == 0.5
    spans = ["1 days 02:00:03", "26:00:03", "1 day, 2:00:03", "P1DT2H0M3S", "-1 days +23:59:00"]
    span, values, _ = column_of(spans)
    assert (span.kind, values.tolist()) == ("duration", [93603] * 4 + [-60])
    assert column_of(["5m", "7m", "2D"])[0].kind == "category"
    undated, values, _ = column_of(["1899-12-30 06:00:00", "1899-12-30 18:00:00"])
    assert (undated.kind, values.tolist()) == ("time", [0.25, 0.75])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2 hours 30 minutes", "45 min", "1.5s"], [9000, 2700, 1.5]),
        (["1.02:03:04", "+01 02:03:04.000", "PT15M"], [93784, 93784, 900]),
        (["59:30", "1:02:10", "5:00"], [3570, 3730, 300]),
        ([f"{n} days" for n in range(2, 30)], [86400 * n for n in range(2, 30)]),
        (["2 h", *(f"{n} min" for n in range(30))], [7200, *range(0, 1800, 60)]),
    ],
)
def test_a_duration_as_programs_write_it(cells, seconds):
    column, values, _ = column_of(cells)
    assert (column.kind, values.tolist()) == ("duration", seconds)


@pytest.mark.filterwarnings("ignore:The default formatting")
@pytest.mark.parametrize("form", ["json", "xlsx"])
def test_a_model_trained_on_durations_as_bare_numbers_takes_real_ones(form):
    frame = labelled(wait=pd.to_timedelta([90, 4000, 100_000], "s"))
    read = table(written(frame, form))[0]
    for source in (frame, written(frame, "csv")):
        np.testing.assert_allclose(scored(source, read), read.values)


@pytest.mark.parametrize(
    ("code", "is_code"), [(9999999999, True), (-999, True), (2**31 - 1, True), (500, False)]
)
def test_a_far_code_for_unknown_is_missing_unless_kept(code, is_code):
    cells = [code, *range(20, 59)]
    column, values, said = column_of(cells)
    assert np.isnan(values[0]) == np.isnan(column.encode_value(code)) == is_code
    assert ("missing (3 cells). Use --keep" in said) == is_code
    assert column_of(cells, keep="x")[1][0] == code


def test_codes_for_unknown_may_be_several_or_come_only_after_training():
    assert column_of([99999999, -9999, *range(20, 58)])[0].unknown_codes == [99999999, -9999]
    assert column_of([99999999, 0, 1, 2])[0].unknown_codes == [99999999]
    values, odd = column_of(range(20, 60))[0].read(pd.Series([9999999999, 5000, 99, -999]))
    np.testing.assert_array_equal(values, [np.nan, 5000, 99, np.nan])
    assert odd.total() == 2


@pytest.mark.parametrize(
    ("labels", "classes", "rows"),
    [
        (["0", "1", "."], [0, 1], 80),
        (["TRUE", "FALSE", "NA"], ["FALSE", "TRUE"], 80),
        (["ok", "fraud", "#N/A", "\\N"], ["fraud", "ok"], 60),
        (["None", "Minor", "Major"], ["Major", "Minor", "None"], 120),
        ([">50K.", "<=50K.", ">50K", "<=50K!", "<=50K"], ["<=50K", ">50K"], 120),
        (["A", "A+", "A-", "A*"], ["A", "A*", "A+", "A-"], 120),
        (["ok", "fraud", "fraud?", "(ok)", "ok*"], ["fraud", "ok"], 120),
        (["0", "1", "unknown"], [0, 1], 80),
        (["NA", "EU", "AS"], ["AS", "EU", "NA"], 120),
        (["ok", "fraud"] * 7 + ["None"], ["fraud", "ok"], 112),
    ],
)
def test_marks_and_stray_punctuation_make_no_class(labels, classes, rows):
    labelled(label=labels, x=[1.5, 2.5]).to_csv("data.csv", index=False)
    read = table("data.csv")[0]
    assert (read.classes, read.own_rows) == (classes, rows)
    assert len(table("data.csv", keep="label")[0].classes) == len(set(labels))


@pytest.mark.parametrize("mark", ["\t", ","])
def test_stray_quotes_swallow_no_rows(mark):
    remarks = ["plain", '"fragile', "plain", 'pipe 12"', '"open', "plain"]
    rows = [f"{at}.5{mark}{remark}{mark}x" for at, remark in enumerate(remarks)]
    Path("data.txt").write_text("\n".join([f"a{mark}b{mark}c", *rows]))
    assert read_frame("data.txt")["b"].tolist() == remarks


def test_odd_cells_of_a_test_set_are_counted_and_an_unreadable_column_is_refused():
    how, data = DataSettings(target="label"), labelled(x=[1.5, 2.5])
    (note,) = build_table(data, how, test=labelled(x=[1.5, 2.5, "many"]))[1]
    assert "'x', 'many' is read as missing (40 cells)" in note
    with pytest.raises(rarefind.InputError, match="'x', 'many' cannot be read"):
        build_table(data, how, test=labelled(x=["many"]))


def test_two_columns_with_one_name_are_both_read():
    Path("data.csv").write_text("mean,mean,label\n1.5,2.5,x\n3.5,4.5,y\n")
    read, (note,) = table("data.csv")
    assert read.values.tolist() == [[1.5, 2.5], [3.5, 4.5]]
    assert "'mean.1'" in note
    np.testing.assert_array_equal(scored("data.csv", read), read.values)


def test_whole_number_names_match_by_name_and_an_array_by_position():
    frame = pd.DataFrame({2: [0.2, 2.2], 0: [0.5, 2.5], 1: [0.1, 2.1]})
    read = table(frame.assign(label=["x", "y"]))[0]
    frame[[0, 1, 2]].to_csv("data.csv", index=False)
    for source in (frame[[0, 1, 2]], "data.csv", frame.to_numpy()):
        np.testing.assert_array_equal(scored(source, read), read.values)


def test_one_row_may_be_a_dict_or_a_series_with_a_null_record():
    cards = [{"age": 3.5, "limit": [1.5, 2.5]}, None, {"age": 4.5, "limit": [3.5, 4.5]}]
    frame = labelled(amount=[1.5, 2.5, 3.5], card=cards, tags=[["a"], ["a", "b"], []])
    frame.to_parquet("data.parquet")
    read = table("data.parquet")[0]
    names = ["amount", "card.age", "card.limit.0", "card.limit.1", "tags"]
    assert [column.name for column in read.columns] == names
    for at in range(3):
        for row in (frame.iloc[at], frame.iloc[at].to_dict()):
            np.testing.assert_array_equal(scored(row, read), read.values[at : at + 1])


@pytest.mark.parametrize(
    "cells",
    [
        [{"a": 1.5, "b": "x"}, {"a": np.nan, "b": "y z"}, None],
        [{"a": np.float64(1.5), "on": np.True_}, {"a": Decimal("2.5"), "on": np.False_}],
        [{"a": pd.Timestamp("2024-03-02")}, {"a": date(2024, 2, 3)}, {"a": pd.NaT}],
        [np.array([1.5, -2.0]), np.array([300.0, 4.25]), None],
        [np.array(["a", "b c"]), np.array(["d"])],
        [b"a", b"b"],
    ],
)
def test_records_and_lists_mean_the_same_once_python_has_printed_them(cells):
    read = table(frame := labelled(x=cells))[0]
    np.testing.assert_array_equal(scored(written(frame, "csv"), read), read.values)
    np.testing.assert_array_equal(scored(frame, table("data.csv")[0]), read.values)


def test_a_record_that_is_cut_short_is_odd_in_each_field():
    read = table(labelled(x=[{"a": 1.5}, {"a": 2.5}]))[0]
    given = read_raw(pd.DataFrame({"x": ['{"a": 1.5}', '{"a": 2', ""]}), None, as_model(read))
    assert read.columns[0].read(given.cells("x.a")).odd == {'{"a": 2': 1}


def test_an_index_that_excel_shows_merged_is_in_every_row():
    frame = labelled(shop=["a"] * 60 + ["b"] * 60, till=["p", "q"]).set_index(["shop", "till"])
    assert table(written(frame, "xlsx"))[0].fingerprints() == table(frame)[0].fingerprints()


def test_a_sparse_set_from_openml_is_read(monkeypatch):
    found = SimpleNamespace(
        frame=None,
        data=sparse.csr_matrix(np.resize([[0, 1.5], [1, 0], [0, 2.5]], (30, 2))),
        target=np.resize(["no", "yes", "no"], 30),
        feature_names=["size", "x"],
        target_names=["class"],
        categories={"size": ["small", "large"]},
    )
    monkeypatch.setattr("sklearn.datasets.fetch_openml", lambda name: found)
    seen = rarefind.inspect("openml:sparse")
    assert seen["data"]["classes"] == {"no": 20, "yes": 10}
    assert [column["type"] for column in seen["columns"]] == ["category", "number"]


def test_columns_of_format_3_read_as_they_were_trained():
    rest = {"decimal": ".", "is_flag": False, "was_empty": False}
    used = stored_column(kind="number", name="x", words=["V45"], unit="%", **rest)
    values, odd = used.read(pd.Series(["12%", "0.5", "V45"]))
    np.testing.assert_array_equal(values, [12, 0.5, np.nan])
    assert not odd
    born = stored_column(kind="date", name="x", words=["%d/%m/%y"], unit="", **rest)
    assert isinstance(born, DateColumn)
    assert born.encode_value("01/02/68") == days(2068, 2, 1)
    assert born.encode_value("01/02/69") == days(1969, 2, 1)
    shop = stored_column(kind="category", name="x", words=["A", "a"], unit="", **rest)
    assert [shop.encode_value(word) for word in "Aa"] == [0, 1]
