"""The `launch` command."""

import argparse
import json
from typing import Any

from rarefind_launchers.options import GROUPS, KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help=", ".join(KINDS))
    parser.add_argument("source", metavar="FILE", help="a study's or a batch's YAML file")
    parser.add_argument("--submit", action="store_true", help="also submit the job")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    added = set()
    for group in GROUPS:
        flags = parser.add_argument_group(group.__doc__)
        for key, field in group.model_fields.items():
            if key not in added:
                added.add(key)
                flags.add_argument(
                    f"--{key.replace('_', '-')}",
                    metavar=field.title,
                    help=field.description,
                    action="append" if field.default == [] else "store",
                )


def run(options: dict[str, Any]) -> None:
    from rarefind.cli.commands import stdout_to_stderr
    from rarefind_launchers.launching import launch

    as_json = options.pop("json")
    with stdout_to_stderr():
        job = launch(**options)
    if as_json:
        print(json.dumps(job))
        return
    print(f"Job file: {job['job_file']}")
    print(f"Submitted: {job['job_id']}" if job["job_id"] else f"Submit it: {job['submit']}")
    if job["follow"]:
        print(f"Follow it: {job['follow']}")
    print(f"Results: {job['study']}", *(f"Note: {note}" for note in job["notes"]), sep="\n")
