"""All the feature sources of one study, as the driver sees them."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rarefind.arrays import Array
from rarefind.config.configuration import Config, Options
from rarefind.config.space import Component
from rarefind.features.catalog import SOURCES
from rarefind.features.fitted import Encoder, Inputs
from rarefind.features.source import Extraction, FeatureSource, StudyContext
from rarefind.tasks import Capacity

# Each gives a block for all rows of the table, on whichever worker calls it.
SharedBlocks = Mapping[str, Callable[[], Array]]


class FeatureSet:
    def __init__(self, sources: Sequence[FeatureSource] = ()) -> None:
        self.sources = {source.name: source for source in sources}
        self.extractions = {s.name: s.extraction for s in sources if s.extraction}
        self._shared: dict[str, Callable[[], Array]] = {}

    @classmethod
    def of(cls, searched: Mapping[str, Component], context: StudyContext) -> FeatureSet:
        return cls([SOURCES[name](component, context) for name, component in searched.items()])

    @property
    def busy(self) -> list[Extraction]:
        return [extraction for extraction in self.extractions.values() if extraction.is_busy]

    @property
    def is_ready(self) -> bool:
        """Whether any trial can run yet."""
        return all(extraction.ready for extraction in self.extractions.values())

    def can_run(self, config: Config) -> bool:
        return all(config.features[name] in e.ready for name, e in self.extractions.items())

    def runnable(self, config: Config) -> Config:
        """The same trial, on the blocks at hand that are most like those that it asks for."""
        for name, extraction in self.extractions.items():
            config = config.with_features(name, extraction.closest(config.features[name]))
        return config

    def width(self, config: Config) -> int:
        return sum(self.sources[name].width(own) for name, own in config.used_features.items())

    def seconds(self, config: Config, rows: float) -> float:
        used = config.used_features.items()
        return sum(self.sources[name].seconds(own, rows) for name, own in used)

    def shared(self, config: Config, capacity: Capacity) -> SharedBlocks:
        blocks = self._blocks([config])
        for name, options in config.used_features.items():
            blocks |= self.sources[name].variant_blocks(options)
        for name in blocks.keys() - self._shared.keys():
            self._shared[name] = capacity.share(blocks[name]())
        return {name: self._shared[name] for name in blocks}

    def inputs(self, values: Array, configs: Sequence[Config]) -> Inputs:
        """All rows of the table, with the blocks that these trials need."""
        return Inputs(values, {name: make() for name, make in self._blocks(configs).items()})

    def encoders(self, configs: Sequence[Config], *, for_estimate: bool) -> list[Encoder]:
        made = (s.encoder(used, for_estimate=for_estimate) for s, used in self._used(configs))
        return [encoder for encoder in made if encoder]

    def accounts(self, configs: Sequence[Config]) -> dict[str, object]:
        accounts: dict[str, object] = {}
        for source, used in self._used(configs):
            accounts |= source.account(used)
        return accounts

    def notes(self) -> list[str]:
        return [note for source in self.sources.values() for note in source.notes()]

    def _blocks(self, configs: Sequence[Config]) -> dict[str, Callable[[], Array]]:
        blocks: dict[str, Callable[[], Array]] = {}
        for source, used in self._used(configs):
            for options in used:
                blocks |= source.blocks(options)
        return blocks

    def _used(self, configs: Sequence[Config]) -> Iterator[tuple[FeatureSource, list[Options]]]:
        for name, source in self.sources.items():
            if used := [c.features[name] for c in configs if name in c.used_features]:
                yield source, used
