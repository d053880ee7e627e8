"""From the words on the command line to a command and its options."""

import argparse
from typing import Any, NoReturn

from rarefind import __version__
from rarefind.cli.command import Command
from rarefind.cli.commands import COMMANDS
from rarefind.errors import InputError, unknown


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{_capitalised(message)}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> tuple[Command, dict[str, Any]]:
    """The command, and those of its arguments that were given."""
    if arguments and not arguments[0].startswith("-") and arguments[0] not in COMMANDS:
        raise unknown("command", arguments[0], COMMANDS)
    parsed, strays = _parser().parse_known_args(arguments or ["--help"])
    options = {key: value for key, value in vars(parsed).items() if value is not None}
    if "command" not in options:
        raise unknown("flag", arguments[0], ["--help", "--version"])
    command = COMMANDS[options.pop("command")]
    if not strays:
        return command, options
    if strays[0].startswith("-"):
        flags = [argument.name for argument in command.arguments if argument.name.startswith("-")]
        raise unknown("flag", strays[0], [*flags, "--help"])
    raise InputError(f"Unexpected argument {strays[0]!r}. See `rarefind {command.name} --help`.")


def _parser() -> _Parser:
    parser = _Parser(
        prog="rarefind",
        description="Search resampler, model and decision rule together, for rare classes.",
        epilog="Try: rarefind run example:digits --time 30s",
    )
    parser.add_argument("--version", action="version", version=f"rarefind {__version__}")
    chooser = parser.add_subparsers(dest="command", metavar="COMMAND")
    for command in COMMANDS.values():
        own = chooser.add_parser(
            command.name,
            help=command.purpose,
            description=f"{_capitalised(command.purpose)}.",
            epilog=f"Example: rarefind {command.name} {command.example}",
            allow_abbrev=False,
        )
        titles = dict.fromkeys(argument.section for argument in command.arguments)
        sections = {title: own.add_argument_group(title) for title in titles if title}
        for argument in command.arguments:
            section = sections[argument.section] if argument.section else own
            section.add_argument(argument.name, **argument.options)
    return parser


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]
