"""Fit the model's members again, on other rows than those of the study's folds."""

from collections.abc import Iterator, Sequence
from functools import partial

from rarefind.data.splits import Splits
from rarefind.evaluation.other_splits import OtherSplitsTask
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import Member
from rarefind.tasks import Capacity, Order, Outcome, TimeLimit


class OtherFits:
    prefers_gpu = False

    def __init__(self, name: str, splits: Splits) -> None:
        self._name, self._splits = name, splits
        self._orders: list[Order] = []

    def run(
        self, members: Sequence[Member], features: FeatureSet, scheduler: Scheduler
    ) -> dict[int, Outcome]:
        """The outcome of each member's `OtherSplitsTask`, by its trial."""
        outcomes: dict[int, Outcome] = {}
        for member in members:
            blocks = features.shared(member.config, scheduler.executor)
            task = OtherSplitsTask(self._splits, member.config, blocks)
            done = partial(outcomes.__setitem__, member.trial)
            self._orders.append(Order(task, done, TimeLimit(), name=f"{self._name} {member.trial}"))
        scheduler.run(lambda: [self], until=lambda: len(outcomes) == len(members))
        return outcomes

    def offers(self, capacity: Capacity) -> Iterator[Order]:
        return (order for order in self._orders if not order.is_sent)
