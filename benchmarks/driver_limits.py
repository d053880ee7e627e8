"""How busy one driver keeps many workers, and how quickly it resumes a long study."""

import subprocess
import sys
import tempfile

import numpy as np

import rarefind
from common import finish, options, watched
from rarefind.record.journal import Journal


def study(folder, seconds, **settings):
    X, y = np.random.default_rng(0).normal(size=(200, 1)), np.arange(200) % 4 == 0
    sleeper = {"import": "stand_ins:Sleeper", "seconds": seconds, "x": {"low": -1.0, "high": 1.0}}
    space = {"learners": {"sleeper": sleeper}}
    rarefind.search(X, y, space=space, folds=5, study=folder, progress=False, **settings)
    return Journal(f"{folder}/journal.log").trials()


def busy_share(folder, workers, seconds, trials):
    """Time in fits over the workers' time, in the second half of the study but for its end."""
    done = study(folder, seconds, workers=workers, trials=trials, pruning=False)
    first, *steady = done[trials // 2 : -workers // 2]
    span = steady[-1].ended - first.ended
    return {
        "busy": sum(trial.seconds["fit"] for trial in steady) / (workers * span),
        "trials_per_second": len(steady) / span,
    }


def resumption(folder, trials):
    study(folder, 0, trials=trials)
    command = [sys.executable, "-m", "rarefind", "resume", folder, "--trials", str(trials + 1)]
    seconds, whole, driver = watched(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return {"resume_seconds": seconds, "driver_mb": driver, "all_mb": whole}


if __name__ == "__main__":
    args = options(__doc__, workers=64, seconds=1.0, trials=1000, resume=5000)
    with tempfile.TemporaryDirectory() as scratch:
        found = {}
        if args.workers:
            found |= busy_share(f"{scratch}/a", args.workers, args.seconds, args.trials)
        if args.resume:
            found |= resumption(f"{scratch}/b", args.resume)
    finish(args, **found)
