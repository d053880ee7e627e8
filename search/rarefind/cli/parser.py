"""The commands and their flags. Flags for settings are made from the settings themselves."""

import argparse
from typing import NoReturn

from rarefind import __version__
from rarefind.cli import launch
from rarefind.config import settings
from rarefind.errors import InputError, unknown

_DATA = "a table, a folder of images, example:digits, openml:NAME or a study's YAML file"

# Each command's purpose, and an example.
COMMANDS = {
    "run": ("search resampler, model and decision rule", "run fraud.csv --target Class --time 60s"),
    "resume": ("finish or extend a study", "resume DIR --trials 200"),
    "status": ("show a study, running or finished", "status DIR --json"),
    "predict": (
        "apply a study's model to a table or to images",
        "predict DIR new.csv --out predictions.csv",
    ),
    "decide": ("change a study's operating point, with no refit", "decide DIR --min-recall 0.9"),
    "batch": (
        "run data sets by variants by seeds on one pool of workers",
        "batch paper-3 --data DIR",
    ),
    "compare": ("rank methods over data sets", "compare rarefind-runs/paper-3 --metric f1"),
    "inspect": ("show how a table is read", "inspect fraud.csv --target Class"),
    "features": ("write the features of images as Parquet", "features photos --out photos.parquet"),
    "fetch": ("download image backbones, for machines with no internet", "fetch --out weights"),
    "report": ("write a study's report.html again", "report DIR"),
    "spaces": ("list the shipped search spaces, or print one", "spaces default"),
    "sync": ("write to MLflow whatever it lacks of a study", "sync DIR"),
    "launch": (
        "write a cluster job for a study or a batch",
        "launch slurm fraud.yaml --nodes 4 --submit",
    ),
    "ui": ("open the MLflow UI", "ui DIR"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="rarefind",
        description="Search resampler, model and decision rule together, for rare classes.",
        epilog="Try: rarefind run example:digits --time 30s",
    )
    parser.add_argument("--version", action="version", version=f"rarefind {__version__}")
    chooser = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands = {
        name: chooser.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"Example: rarefind {example}",
            allow_abbrev=False,
        )
        for name, (purpose, example) in COMMANDS.items()
    }
    _add_arguments(commands)
    if arguments and not arguments[0].startswith("-") and arguments[0] not in commands:
        raise unknown("command", arguments[0], commands)
    parsed, strays = parser.parse_known_args(arguments or ["--help"])
    for stray in strays:
        if not stray.startswith("-"):
            raise InputError(
                f"Unexpected argument {stray!r}. See `rarefind {parsed.command} --help`."
            )
        raise unknown("flag", stray, commands.get(parsed.command, parser)._option_string_actions)
    return parsed


def _add_arguments(commands: dict[str, _Parser]) -> None:
    launch.add_arguments(commands["launch"])
    for name in ("run", "inspect"):
        commands[name].add_argument("data", metavar="DATA", help=_DATA)
    for name in ("resume", "status", "predict", "decide", "report", "sync"):
        commands[name].add_argument("study", metavar="DIR", help="the study folder")
    for name in ("run", "resume", "status", "decide", "inspect", "sync", "batch", "compare"):
        commands[name].add_argument("--json", action="store_true", help="print one JSON object")
    for name, groups in {
        "run": settings.GROUPS,
        "resume": [settings.CallSettings],
        "batch": [settings.CallSettings],
        "decide": [settings.GoalSettings],
        "predict": [settings.ReadSettings],
        "inspect": [settings.DataSettings],
    }.items():
        for group in groups:
            flags = commands[name].add_argument_group(group.__doc__)
            for key, field in group.model_fields.items():
                if not field.title:  # A switch, which takes no value.
                    flags.add_argument(
                        f"--{key}", action="store_const", const=True, help=field.description
                    )
                    continue
                flags.add_argument(
                    f"--{key.replace('_', '-')}",
                    metavar=field.title,
                    help=field.description,
                    action="append" if key in group.having(settings.Trait.REPEATABLE) else "store",
                )
    commands["predict"].add_argument(
        "data", metavar="DATA", help="a table, an image or a folder of them"
    )
    commands["predict"].add_argument(
        "--out", metavar="FILE", help="CSV or Parquet (default: print)"
    )
    _add_image_arguments(commands["features"], commands["fetch"])
    commands["decide"].add_argument("--restore", metavar="N", type=int, help="bring back rule N")
    commands["spaces"].add_argument(
        "name", metavar="NAME|FILE", nargs="?", help="the space to print"
    )
    commands["ui"].add_argument(
        "study", metavar="DIR", nargs="?", help="a study, or a folder of them"
    )
    commands["ui"].add_argument("--port", type=int, default=5000, help="default 5000")
    batch, compare = commands["batch"], commands["compare"]
    batch.add_argument("source", metavar="BATCH", help="a YAML file, or paper-1 to paper-5")
    batch.add_argument("--data", metavar="DIR", help="where its tables are (default: beside it)")
    batch.add_argument("--out", metavar="DIR", help="the folder for its studies")
    batch.add_argument(
        "--only", metavar="NAME", action="append", help="just this data set or variant"
    )
    compare.add_argument(
        "studies", metavar="DIR", nargs="+", help="studies, folders of them, or a table of scores"
    )
    compare.add_argument("--metric", metavar="NAME", help="default: the studies' own")
    compare.add_argument(
        "--by", metavar="KEY", action="append", help="compare trials, such as by resampler"
    )
    compare.add_argument("--out", metavar="DIR", help="where to write comparison.html and .csv")
    for name in ("sync", "ui", "compare"):
        commands[name].add_argument("--tracking-uri", metavar="URI", help="another MLflow store")


def _add_image_arguments(features: _Parser, fetch: _Parser) -> None:
    features.add_argument("folder", metavar="FOLDER", help="images, in any folders below it")
    features.add_argument("--out", metavar="FILE", required=True, help="Parquet, or .csv")
    features.add_argument("--backbone", metavar="NAME", help="default efficientnet_b3.ra2_in1k")
    features.add_argument("--size", metavar="PX", type=int, help="default 224")
    features.add_argument(
        "--pooling", metavar="HOW", help="head (default), avg, max, mid, or the likes of head+mid"
    )
    features.add_argument("--flip", action="store_true", help="average with the mirror image")
    features.add_argument("--weights", metavar="PATH", help="a file or folder (default: the hub)")
    features.add_argument(
        "--json", dest="as_json", action="store_true", help="print one JSON object"
    )
    fetch.add_argument("backbones", metavar="NAME", nargs="*", help="default: the `images` space's")
    fetch.add_argument("--out", metavar="DIR", required=True, help="a folder to give to --weights")
