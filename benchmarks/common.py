"""What the benchmarks share: their flags, their last line, and where the data is."""

import argparse
import json
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def options(description, **defaults):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--json", action="store_true", help="end on one line of JSON")
    for name, default in defaults.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    return parser.parse_args()


def finish(args, **figures):
    if args.json:
        print(json.dumps(figures))
        return
    for name, value in figures.items():
        print(f"{name}: {value:.4g}" if isinstance(value, float) else f"{name}: {value}")


def timed(function, *args, **kwargs):
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = function(*args, **kwargs)
    return time.perf_counter() - started, result


def tables(folder):
    """Every small table in the data folder, with its target."""
    targets = {"kc2": "problems", "mc2": "Defective", "mw1": "Defective"}
    yield from ((f, targets.get(f.stem, "defects")) for f in sorted(folder.glob("defects/*.arff")))
    yield from ((file, "class") for file in sorted(folder.glob("multiclass/*.csv")))
    yield from ((file, "Result") for file in folder.glob("phishing/*.arff"))
