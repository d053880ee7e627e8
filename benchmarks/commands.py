"""Wall-clock seconds of each command on one table, in new processes."""

import subprocess
import sys
import tempfile

from common import DATA, finish, options, timed


def seconds(*arguments, times=3):
    command = [sys.executable, "-m", "rarefind", *map(str, arguments)]
    runs = (timed(subprocess.run, command, check=True, capture_output=True) for _ in range(times))
    return round(min(took for took, _ in runs), 2)


if __name__ == "__main__":
    args = options(__doc__, data=str(DATA / "defects" / "jm1.arff"), target="defects", time="60s")
    table = (args.data, "--target", args.target)
    with tempfile.TemporaryDirectory() as folder:
        study = f"{folder}/study"
        finish(
            args,
            help=seconds("--help"),
            inspect=seconds("inspect", *table),
            run=seconds("run", *table, "--study", study, "--time", args.time, times=1),
            status=seconds("status", study),
            predict=seconds("predict", study, args.data, "--out", f"{folder}/out.csv", times=1),
            decide=seconds("decide", study, "--min-recall", 0.8, times=1),
        )
