"""Feature columns: one class for each kind, with its parser and the meaning that it stores."""

from rarefind.data.columns.base import Column, Reading, Sample
from rarefind.data.columns.category import UNSEEN, CategoryColumn, code_of, codes
from rarefind.data.columns.clock import DurationColumn, TimeColumn
from rarefind.data.columns.date import DateColumn
from rarefind.data.columns.kinds import KINDS, encode, infer_column, stored_column
from rarefind.data.columns.number import NumberColumn, amount_column, encode_amounts
from rarefind.data.columns.text import TextColumn, texts_of

__all__ = [
    "KINDS",
    "UNSEEN",
    "CategoryColumn",
    "Column",
    "DateColumn",
    "DurationColumn",
    "NumberColumn",
    "Reading",
    "Sample",
    "TextColumn",
    "TimeColumn",
    "amount_column",
    "code_of",
    "codes",
    "encode",
    "encode_amounts",
    "infer_column",
    "stored_column",
    "texts_of",
]
