"""Keep the out-of-fold scores of the trials that may yet be needed, and delete the others'."""

from pathlib import Path

from rarefind.record.study import Study
from rarefind.record.trial import Trial, complete
from rarefind.strategy.leaderboard import Leaderboard
from rarefind.study.experiments import leading_pairs

_TRIALS_BETWEEN_TRIMS = 10
_FEWEST_SPARE = 10
_MOST_SPARE_BYTES = 300 * 2**20


class ScoreFiles:
    def __init__(self, study: Study, leaderboard: Leaderboard) -> None:
        self._study, self._leaderboard = study, leaderboard
        self._kept = [t for t in complete(leaderboard.trials) if self._file(t).exists()]

    def add(self, trial: Trial) -> None:
        """For a complete trial, once it is in the journal and on the leaderboard."""
        self._kept.append(trial)
        is_turn = self._leaderboard.states["complete"] % _TRIALS_BETWEEN_TRIMS == 0
        if not is_turn or len(self._kept) <= (spare := self._spare(trial)):
            return
        ranked = sorted(self._kept, key=lambda each: each.rank(self._study.problem.goal.sign))
        needed = (
            *ranked[:spare],
            *self._leaderboard.ensemble_candidates(),
            *leading_pairs(self._study, self._kept),
        )
        numbers = {each.number for each in needed}
        for each in self._kept:
            if each.number not in numbers:
                self._file(each).unlink(missing_ok=True)
        self._kept = [each for each in self._kept if each.number in numbers]

    def _spare(self, trial: Trial) -> int:
        """With no holdout, the estimate corrects for the choice among all trials. In a grid, a
        poor trial's partner may be still to come. Both matter most where the files are small."""
        study = self._study
        if len(study.splits.holdout) and not study.problem.toolkit.space.grid:
            return _FEWEST_SPARE
        return max(_MOST_SPARE_BYTES // self._file(trial).stat().st_size, _FEWEST_SPARE)

    def _file(self, trial: Trial) -> Path:
        return self._study.folder.scores_file(trial.number)
