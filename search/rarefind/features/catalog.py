"""The feature sources, in the order of their features. A new one takes an entry here."""

from rarefind.features.codes.source import CodeSource
from rarefind.features.date_parts import DateSource
from rarefind.features.generated import GeneratedSource
from rarefind.features.history.source import HistorySource
from rarefind.features.images.source import ImageSource
from rarefind.features.sentences.source import SentenceSource
from rarefind.features.source import FeatureSource
from rarefind.features.text.source import TextSource

SOURCES: dict[str, type[FeatureSource]] = {
    source.name: source
    for source in (
        ImageSource,
        DateSource,
        CodeSource,
        GeneratedSource,
        TextSource,
        SentenceSource,
        HistorySource,
    )
}
