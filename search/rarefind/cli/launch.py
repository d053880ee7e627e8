"""The `launch` command."""

import argparse
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind")


def run(options: dict[str, Any]) -> None:
    raise NotImplementedError
