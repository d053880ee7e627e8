"""The errors that rarefind raises on purpose, and the wording they share."""

import difflib
from collections.abc import Iterable
from typing import SupportsIndex


class RarefindError(Exception):
    """An error whose message is written for the user."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows: the message, and not the frames of rarefind's own code."""
        return [f"{type(self).__name__}: {self}"]


class InputError(RarefindError, ValueError):
    """The data or the settings cannot be used. The command exits with status 2."""


class SearchError(RarefindError, RuntimeError):
    """The work started but could not finish. The command exits with status 1."""


def unknown(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """Refuse a name, offering the nearest valid one."""
    names = [str(option) for option in valid]
    folded = {option.casefold(): option for option in names}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1, cutoff=0.5)
    if near:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {folded[near[0]]!r}?")
    return InputError(f"Unknown {kind} {name!r}. Choose from: {listed(names, most=30) or 'none'}.")


def listed(names: Iterable[object], most: int = 8) -> str:
    """Quote names for a sentence, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def plural(count: SupportsIndex, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
