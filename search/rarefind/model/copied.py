"""Carry input columns, such as ids, through to the predictions."""

import pandas as pd

from rarefind.config.keywords import Names
from rarefind.config.settings import as_list
from rarefind.errors import InputError
from rarefind.readers.cells import find_name
from rarefind.readers.raw_table import RawTable


def with_copied(answers: pd.DataFrame, raw: RawTable, names: Names) -> pd.DataFrame:
    """The cells are as they were read: those of a text file stay text, so `007` is not 7."""
    available = list(raw.frame.columns)
    found = [find_name(available, str(name), "column in `copy`:") for name in as_list(names)]
    for name in dict.fromkeys(found):
        if name in answers:
            raise InputError(f"{name!r} cannot be copied: the predictions have such a column.")
        answers[name] = raw.frame[name].set_axis(answers.index)
    return answers
