"""Yes and no, as people write them in flags and files."""

from pydantic import TypeAdapter, ValidationError

_BOOLEAN = TypeAdapter(bool)


def yes_or_no(value: object) -> bool | None:
    """Read a word as a boolean setting is read. None for any other word, and for a number."""
    word = str(value)
    try:
        return _BOOLEAN.validate_python(word) if word.isalpha() else None
    except ValidationError:
        return None
