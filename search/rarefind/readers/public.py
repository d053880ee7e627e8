"""Data sets that have a name in place of a file: `example:NAME` and `openml:NAME`."""

import numpy as np
import pandas as pd

from rarefind.errors import InputError, unknown

_EXAMPLES = ("digits",)


def read_example(name: str) -> pd.DataFrame:
    """scikit-learn's digits, cut to a long tail: each digit has 3/4 the rows of the one before."""
    if name not in _EXAMPLES:
        raise unknown("example", name, _EXAMPLES)
    from sklearn.datasets import load_digits

    frame = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
    frame = frame[frame.groupby("digit").cumcount() < np.ceil(178 * 0.75 ** frame["digit"])]
    frame.attrs["target"] = "digit"
    return frame


def read_openml(name: str) -> pd.DataFrame:
    from sklearn.datasets import fetch_openml

    try:
        found = fetch_openml(**({"data_id": int(name)} if name.isdigit() else {"name": name}))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot fetch {name!r} from OpenML: {error}") from None
    found.frame.attrs["target"] = next(iter(found.target_names), None)
    return found.frame
