"""Records and lists that have become text, as JSON or as Python and NumPy print them."""

import ast
import json
import re
from contextlib import suppress
from datetime import date, datetime, time

_LONGEST = 100_000
_NULLS = ("nan", "NaT", "NA")
_MOMENTS = {"date": date, "datetime": datetime, "time": time}
# A quoted text, pandas' null, or the spaces that NumPy has in place of a comma.
_PIECES = re.compile(
    r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|(<NA>)|(?<=[\w.\]})'"])\s+(?=[-\w.\[{'"])"""
)


def unprinted(text: str) -> object:
    """The record, list or bytes that a text shows, or else the text."""
    if not text.startswith(("{", "[", "b'")) or len(text) > _LONGEST:
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    source = _PIECES.sub(lambda piece: piece[1] or ("None" if piece[2] else ","), text)
    with suppress(ValueError, SyntaxError, TypeError, OverflowError, RecursionError, MemoryError):
        return _value(ast.parse(source, mode="eval").body)
    return text


def _value(node: ast.expr | None) -> object:
    """Nothing is run: of `Timestamp('2024-01-31')` or `np.float64(1.5)`, the argument is taken."""
    match node:
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.List(items) | ast.Tuple(items):
            return list(map(_value, items))
        case ast.Name(name) if name in _NULLS:
            return None
        case ast.Attribute(attr="True_" | "False_" as name):
            return name == "True_"
        case ast.Call(ast.Attribute(attr=name), parts, []) if name in _MOMENTS:
            return _MOMENTS[name](*map(ast.literal_eval, parts))
        case ast.Call(args=[argument]):
            return _value(argument)
    if node is None or (value := ast.literal_eval(node)) is ...:
        raise ValueError("A part is left out.")
    return value
