"""Data sets that have a name in place of a file: `example:NAME` and `openml:NAME`."""

import numpy as np
import pandas as pd

from rarefind.errors import InputError, unknown
from rarefind.readers.raw_table import RawTable
from rarefind.readers.size_limits import require_shape

_EXAMPLES = ("digits",)


def read_example(name: str) -> RawTable:
    """scikit-learn's digits, cut to a long tail: each digit has 3/4 the rows of the one before."""
    if name not in _EXAMPLES:
        raise unknown("example", name, _EXAMPLES)
    from sklearn.datasets import load_digits

    frame = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
    frame = frame[frame.groupby("digit").cumcount() < np.ceil(178 * 0.75 ** frame["digit"])]
    return RawTable(frame, target="digit")


def read_openml(name: str) -> RawTable:
    from sklearn.datasets import fetch_openml

    try:
        found = fetch_openml(**({"data_id": int(name)} if name.isdigit() else {"name": name}))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot fetch {name!r} from OpenML: {error}") from None
    target, frame = next(iter(found.target_names), None), found.frame
    if frame is None:  # A sparse set comes as a matrix, with its labels apart.
        require_shape(f"openml:{name}", *found.data.shape)
        frame = pd.DataFrame(found.data.toarray(), columns=found.feature_names)
        for column, levels in (found.categories or {}).items():
            if column in frame:  # The matrix holds each level's position.
                frame[column] = pd.Categorical(frame[column].map(dict(enumerate(levels))))
        if target:
            frame[target] = np.reshape(found.target, (len(frame), -1))[:, 0]
    return RawTable(frame, target=target)
