"""Turn whatever the user calls data into a DataFrame with named columns."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarefind.config.settings import ReadSettings
from rarefind.config.text import existing, read_text
from rarefind.errors import InputError, listed, unknown

_EXAMPLES = ("digits",)


def read_frame(source: Any, how: ReadSettings | None = None) -> pd.DataFrame:
    """Read a path, `example:NAME`, `openml:NAME`, a DataFrame or an array."""
    is_path = isinstance(source, str | os.PathLike)
    frame = _read_path(os.fspath(source)) if is_path else _from_memory(source)
    name = source if is_path else "The table"
    names = [str(column).strip() for column in frame.columns]
    if repeated := [column for column, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has more than one column named {listed(repeated)}.")
    read = frame.set_axis(names, axis=1).reset_index(drop=True)
    read.attrs = frame.attrs
    return read


def with_target(frame: pd.DataFrame, y: Any, name: str | None) -> pd.DataFrame:
    """Join labels that came apart from their features, row by row."""
    labels = y.squeeze(axis=1) if isinstance(y, pd.DataFrame) else y
    if not isinstance(labels, pd.Series):
        labels = np.asarray(labels, dtype=object if isinstance(labels, list) else None)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1 or len(labels) != len(frame):
        raise InputError(
            f"`y` needs one label for each of {len(frame):,} rows, not {labels.shape}."
        )
    name = name or str(getattr(labels, "name", None) or "target")
    if name in frame.columns:
        raise InputError(f"The features hold a column {name!r}, which is the target's name too.")
    joined = frame.assign(**{name: pd.Series(labels).reset_index(drop=True).infer_objects()})
    joined.attrs = {"target": name}
    return joined


def find_name(columns: Collection[str], name: str, role: str) -> str:
    """The column that a name means. Case matters only where it tells two columns apart."""
    if name in columns:
        return name
    matches = [column for column in columns if column.casefold() == name.strip().casefold()]
    if len(matches) != 1:
        raise unknown(role, name, columns)
    return matches[0]


def _from_memory(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "to_pandas"):
        return data.to_pandas()
    try:
        return pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data).infer_objects()
    except (ValueError, TypeError) as error:
        raise InputError(f"A {type(data).__name__} cannot be read as a table: {error}") from None


def _read_path(source: str) -> pd.DataFrame:
    scheme, _, name = source.partition(":")
    if scheme == "example":
        return _example(name)
    if scheme == "openml":
        return _openml(name)
    file = existing(source)
    if file.suffix.lower() in (".parquet", ".pq"):
        return _read_parquet(file)
    if file.suffix.lower() == ".arff":
        return _read_arff(file)
    from rarefind.data.delimited import read_delimited

    return read_delimited(file)


def _read_parquet(file: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(file)
    except (ValueError, OSError) as error:
        raise InputError(f"{file} is not a readable Parquet file: {error}") from None


def _read_arff(file: Path) -> pd.DataFrame:
    import arff

    try:
        content = arff.loads("\n".join(line.strip() for line in read_text(file).splitlines()))
    except arff.ArffException as error:
        raise InputError(f"{file} is not a readable ARFF file: {error}") from None
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds)).infer_objects()
    frame = frame.astype(
        {name: "category" for name, kind in kinds.items() if isinstance(kind, list)}
    )
    frame.attrs["from_text"] = True
    return frame


def _example(name: str) -> pd.DataFrame:
    """scikit-learn's digits, cut to a long tail: each digit has 3/4 the rows of the one before."""
    if name not in _EXAMPLES:
        raise unknown("example", name, _EXAMPLES)
    from sklearn.datasets import load_digits

    frame = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
    frame = frame[frame.groupby("digit").cumcount() < np.ceil(178 * 0.75 ** frame["digit"])]
    frame.attrs["target"] = "digit"
    return frame


def _openml(name: str) -> pd.DataFrame:
    from sklearn.datasets import fetch_openml

    try:
        found = fetch_openml(**({"data_id": int(name)} if name.isdigit() else {"name": name}))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot fetch {name!r} from OpenML: {error}") from None
    found.frame.attrs["target"] = next(iter(found.target_names), None)
    return found.frame
