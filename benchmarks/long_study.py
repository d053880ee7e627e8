"""How quickly a study of many trials resumes, runs one more and delivers."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rarefind
from common import finish, options, watched

if __name__ == "__main__":
    args = options(__doc__, trials=5000)
    X, y = np.random.default_rng(0).normal(size=(200, 1)), np.arange(200) % 4 == 0
    space = {"learners": {"empty": {"import": "stand_ins:Empty", "x": {"low": -1.0, "high": 1.0}}}}
    with tempfile.TemporaryDirectory() as scratch:
        study, quiet = f"{scratch}/study", subprocess.DEVNULL
        rarefind.search(X, y, space=space, folds=5, trials=args.trials, study=study, progress=False)
        command = [sys.executable, "-m", "rarefind", "resume", study, "--trials", args.trials + 1]
        seconds, whole, driver = watched(command, stdout=quiet, cwd=Path(__file__).parent)
    finish(args, resume_seconds=seconds, driver_mb=driver, all_mb=whole)
