"""Fit the model's members again, on other rows than those of the study's folds."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from rarefind.data.splits import Splits
from rarefind.evaluation.other_splits import OtherSplitsTask
from rarefind.execution.scheduler import Scheduler
from rarefind.features.feature_set import FeatureSet
from rarefind.model.members import Member
from rarefind.tasks import Capacity, Order, Outcome, Task


class OtherFits:
    def __init__(self, name: str, splits: Splits) -> None:
        self._name, self._splits = name, splits

    def run(
        self, members: Sequence[Member], features: FeatureSet, scheduler: Scheduler
    ) -> dict[int, Outcome]:
        """The outcome of each member's `OtherSplitsTask`, by its trial."""
        tasks = {
            f"{self._name} {member.trial}": OtherSplitsTask(
                self._splits, member.config, features.shared(member.config, scheduler.executor)
            )
            for member in members
        }
        return dict(zip((m.trial for m in members), outcomes_of(tasks, scheduler), strict=True))


def outcomes_of(tasks: Mapping[str, Task], scheduler: Scheduler) -> list[Outcome]:
    """Run tasks, given by name, with no limit on their time."""
    found: dict[str, Outcome] = {}
    job = _Orders(
        [Order(task, partial(found.__setitem__, name), name=name) for name, task in tasks.items()]
    )
    scheduler.run(lambda: [job], until=lambda: len(found) == len(tasks))
    return [found[name] for name in tasks]


class _Orders:
    prefers_gpu = False

    def __init__(self, orders: list[Order]) -> None:
        self._orders = orders

    def offers(self, capacity: Capacity) -> Iterator[Order]:
        return (order for order in self._orders if not order.is_sent)
