"""What a command is made of."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rarefind.config.settings import Group, Trait


class Argument:
    """A flag or a positional argument. `options` are those of argparse's `add_argument`."""

    def __init__(self, name: str, help: str, *, section: str | None = None, **options: Any) -> None:
        self.name, self.section = name, section
        self.options: dict[str, Any] = options | {"help": help.replace("%", "%%")}


@dataclass(frozen=True)
class Command:
    name: str
    purpose: str
    example: str
    arguments: Sequence[Argument]
    run: Callable[..., Any]  # Takes the arguments that were given, as keywords.
    show: Callable[[Any], None] | None  # Prints the answer. None if `run` prints as it goes.
    check: Callable[[Any], None] | None = None  # Raises if the printed answer holds a failure.
    timed: bool = False  # `run` also takes `started`, when the process began.
    resumable: bool = False  # After an interruption, the same command continues.


def flags_of(groups: Iterable[type[Group]]) -> list[Argument]:
    """A flag for each setting, under the heading of the first group that has it."""
    flags: dict[str, Argument] = {}
    for group in groups:
        repeatable = group.having(Trait.REPEATABLE)
        for key, field in group.model_fields.items():
            if key in flags:
                continue
            if field.title:
                form = {
                    "metavar": field.title,
                    "action": "append" if key in repeatable else "store",
                }
            else:  # With no placeholder it is a switch.
                form = {"action": "store_const", "const": "yes"}
            name = f"--{key.replace('_', '-')}"
            flags[key] = Argument(name, field.description or "", section=group.__doc__, **form)
    return list(flags.values())
