"""What matched trials show: whether resampling helped, and which kinds of feature did.

A matched set is trials on the same folds that differ in one thing alone. Sets are chosen by their
loss and judged by a metric, so that a side's luck with the metric does not also get its set chosen.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from rarefind.config.configuration import USE, Choice, Config
from rarefind.decision.selection import matched_difference, outcome_of
from rarefind.features.catalog import SOURCES
from rarefind.model.members import Member
from rarefind.record.array_files import has_scores, load_scores
from rarefind.record.documents import FeatureEffect, MatchedPair, Side, Verdict
from rarefind.record.study import Study
from rarefind.record.trial import Trial, complete

_LEARNERS_SHOWN = 3
_WITHOUT_A_RULE = "average_precision"
_MOST_COLUMNS_NAMED = 50

MatchedSet = tuple[list[Trial], list[Trial]]  # The trials with the thing, and those without.


def resampling_verdict(study: Study, trials: Sequence[Trial]) -> Verdict | None:
    """The leading learner's pair decides. Those of the next learners are shown beside it."""
    pairs: list[MatchedPair] = []
    for resampled, plain in _resampling_sets(study, trials):
        # Scores inside and outside the limits cannot be compared.
        by_limits = any(trial.shortfall for trial in (*resampled, *plain))
        metric = _WITHOUT_A_RULE if by_limits else study.problem.goal.metric
        pair = _judge(study, resampled, plain, metric)
        pairs.append(
            {
                "outcome": pair["outcome"],
                "metric": metric,
                "by_limits": by_limits,
                "difference": pair["difference"],
                "resampled": pair["used"],
                "plain": pair["unused"],
                "learner": plain[0].config.learner.name,
                "resamplers": len(resampled),
            }
        )
    return {**pairs[0], "pairs": pairs} if pairs else None


def feature_effects(
    study: Study, trials: Sequence[Trial], members: Sequence[Member]
) -> dict[str, FeatureEffect]:
    """For each source that a trial may go without, and that a matched pair has tested."""
    effects: dict[str, FeatureEffect] = {}
    for name, (used, unused) in _feature_sets(study, trials).items():
        users = [member for member in members if name in member.config.used_features]
        effects[name] = _judge(study, used, unused, _WITHOUT_A_RULE)
        effects[name]["kind"] = SOURCES[name].title
        effects[name]["share"] = sum(member.weight for member in users)
        effects[name]["columns"] = _columns_behind(name, users)[:_MOST_COLUMNS_NAMED]
    return effects


def leading_pairs(study: Study, trials: Sequence[Trial]) -> list[Trial]:
    """The trials that the verdict and the features' effects rest on."""
    sets = (*_resampling_sets(study, trials), *_feature_sets(study, trials).values())
    return [trial for sides in sets for side in sides for trial in side]


def _resampling_sets(study: Study, trials: Sequence[Trial]) -> list[MatchedSet]:
    """The best set of each leading learner."""
    sets = _matched_sets(
        study, trials, lambda config: replace(config, resampler=Choice("")), lambda t: t.resampled
    )
    leading: dict[str, MatchedSet] = {}
    for resampled, plain in sets:
        leading.setdefault(plain[0].config.learner.name, (resampled, plain))
    return list(leading.values())[:_LEARNERS_SHOWN]


def _feature_sets(study: Study, trials: Sequence[Trial]) -> dict[str, MatchedSet]:
    """The best set of each source that a trial may go without."""

    def sets_of(name: str) -> list[MatchedSet]:
        return _matched_sets(
            study,
            trials,
            lambda config: config.with_features(name, {}),
            lambda trial: name in trial.config.used_features,
        )

    sources = study.problem.toolkit.space.features
    optional = (name for name, component in sources.items() if USE in component.parameters)
    return {name: sets[0] for name in optional if (sets := sets_of(name))}


def _matched_sets(
    study: Study,
    trials: Sequence[Trial],
    all_else: Callable[[Config], Config],
    has_it: Callable[[Trial], bool],
) -> list[MatchedSet]:
    """The sets that have both sides, the best first."""
    sets: dict[Config, list[Trial]] = defaultdict(list)
    for trial in sorted(complete(trials), key=lambda trial: (trial.loss or 0, trial.number)):
        sets[all_else(trial.config)].append(trial)
    found = []
    for own in (own for own in sets.values() if len(own) > 1):
        own = [trial for trial in own if has_scores(study.folder, trial.number)]
        used, unused = [t for t in own if has_it(t)], [t for t in own if not has_it(t)]
        if used and unused:
            found.append((used, unused))
    return found


def _judge(study: Study, used: list[Trial], unused: list[Trial], metric: str) -> FeatureEffect:
    """The best of one side against the best of the other."""
    problem = study.problem
    goal = problem.goal
    if metric != goal.metric:
        goal = replace(goal, metric=metric, custom=None)
    first, second = (
        max(side, key=lambda trial: goal.sign * trial.metrics[metric]) for side in (used, unused)
    )
    outputs = [load_scores(study.folder, trial.number) for trial in (first, second)]
    difference = matched_difference(
        goal, problem.scored, *outputs, seed=problem.seed, choices=len(used) * len(unused)
    )

    def side(trial: Trial) -> Side:
        return {"trial": trial.number, "title": trial.title, "cv": trial.metrics[metric]}

    return {
        "outcome": outcome_of(goal, difference, second.metrics[metric]),
        "metric": metric,
        "difference": difference,
        "used": side(first),
        "unused": side(second),
    }


def _columns_behind(source: str, members: Sequence[Member]) -> list[str]:
    transforms = (t for member in members for t in member.folds[0].transforms)
    features = (
        f for t in transforms if isinstance(t, SOURCES[source].stored) for f in t.features()
    )
    return list(dict.fromkeys(column for feature in features for column in feature.columns))
