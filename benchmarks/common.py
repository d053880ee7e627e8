"""What the benchmarks share: their flags, their last line, and where the data is."""

import argparse
import json
import time
from contextlib import suppress
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FRAUD = DATA / "fraud" / "creditcard.parquet"
ONE_CHEAP_TRIAL = {
    "space": {"resamplers": {"none": {}}, "learners": {"logistic_regression": {"C": 1.0}}},
    "trials": 1,
    "workers": 0,
    "tracking_uri": "none",
    "progress": False,
}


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


def watched(command, **options):
    """A command's seconds, and the peak megabytes of all its processes and of the first alone.

    Memory that processes share is counted once. Reading it is slow, so it is read twice a second.
    """
    import psutil

    started, whole, own = time.perf_counter(), 0, 0
    process = psutil.Popen(list(map(str, command)), **options)
    while True:
        try:
            if process.wait(0.5):
                raise SystemExit(f"{command} failed")
            return time.perf_counter() - started, whole // 2**20, own // 2**20
        except psutil.TimeoutExpired:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                whole = max(whole, sum(member.memory_full_info().pss for member in family))
                own = max(own, process.memory_info().rss)
