"""Count the n-grams of texts, in any script. Each is hashed to a bucket, so nothing is fitted.

It works on arrays of code points, which is many times as quick as a string for each n-gram.
Stored models depend on these hashes: changing one needs a new kind of n-gram.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from rarefind.arrays import Array
from rarefind.readers.cells import folded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BITS = 20
BUCKETS = 2**_BITS
WORDS, CHARACTERS = "words", "characters"
# How many of a text's first characters are read.
READ = {WORDS: 20_000, CHARACTERS: 500}

_CHARACTERS_AT_A_TIME = 200_000
_MIXER = np.uint32(0x9E3779B1)
_BY_PLACE_IN_WORD = np.cumprod(np.full(64, _MIXER), dtype=np.uint32)
_END = "\n"  # Folding leaves none inside a text.

_GAP, _LETTER, _SIGN = 0, 1, 2  # A sign is a word by itself.
_LAST_CODE = 0x20000  # All later characters are read as this one is, which is Chinese.
# Scripts with no spaces between words: Thai and Lao, Tibetan, Burmese, Khmer, kana and Chinese.
_UNSPACED = (
    *((0x0E00, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100)),
    *((0x3400, 0xA000), (0xF900, 0xFB00), (_LAST_CODE, _LAST_CODE + 1)),
)


def count_ngrams(texts: Sequence[str], kind: str) -> csr_array:
    """Texts by buckets."""
    from scipy.sparse import csr_array

    buckets, counts, sizes = [np.zeros(0, np.int32)], [np.zeros(0, np.uint8)], [np.zeros(1, int)]
    for batch in _batches([folded(text[: READ[kind]]) for text in texts]):
        codes = _code_points("".join(f" {text} {_END}" for text in batch))
        rows = np.repeat(np.arange(len(batch)), [len(text) + 3 for text in batch])
        found = [rows[at] << _BITS | _bucket(hashes) for at, hashes in _HASHERS[kind](codes, rows)]
        cells, times = np.unique(np.concatenate(found), return_counts=True)
        buckets.append((cells & BUCKETS - 1).astype(np.int32))
        counts.append(times.clip(max=255).astype(np.uint8))
        sizes.append(np.bincount(cells >> _BITS, minlength=len(batch)))
    starts = np.concatenate(sizes).cumsum(dtype=np.int32)
    return csr_array(
        (np.concatenate(counts), np.concatenate(buckets), starts), shape=(len(texts), BUCKETS)
    )


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends."""
    starts, ends = _word_edges(_code_points(f" {text} "))
    return list(zip((starts - 1).tolist(), (ends - 1).tolist(), strict=True))


def _batches(texts: list[str]) -> Iterator[list[str]]:
    start, size = 0, 0
    for end, text in enumerate(texts, 1):
        size += len(text) + 3
        if size >= _CHARACTERS_AT_A_TIME or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")


def _words(codes: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """The places and hashes of words, and then of pairs of words."""
    starts, ends = _word_edges(codes)
    lengths = ends - starts
    firsts = lengths.cumsum() - lengths
    places = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    letters = codes[np.repeat(starts, lengths) + places]
    terms = letters * _BY_PLACE_IN_WORD.take(places, mode="wrap")
    words = _scrambled(np.add.reduceat(terms, firsts, dtype=np.uint32))
    yield starts, words
    in_one_text = rows[starts[:-1]] == rows[starts[1:]]
    yield starts[1:][in_one_text], (words[:-1] * _MIXER + words[1:])[in_one_text]


def _characters(codes: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """The places and hashes of runs of three and of four characters."""
    is_inside = codes != ord(_END)
    hashes, is_whole = codes + 1, is_inside
    for length in (2, 3, 4):
        hashes = hashes[:-1] * _MIXER + codes[length - 1 :]
        is_whole = is_whole[:-1] & is_inside[length - 1 :]
        if length > 2:
            yield np.flatnonzero(is_whole), hashes[is_whole]


_HASHERS: dict[str, Callable[[Array, Array], Iterator[tuple[Array, Array]]]] = {
    WORDS: _words,
    CHARACTERS: _characters,
}


def _word_edges(codes: Array) -> tuple[Array, Array]:
    """The first and the last code must be gaps."""
    roles = _roles().take(codes, mode="clip")
    is_edge = (roles[:-1] != _LETTER) | (roles[1:] != _LETTER)
    starts = np.flatnonzero(is_edge & (roles[1:] != _GAP)) + 1
    return starts, np.flatnonzero(is_edge & (roles[:-1] != _GAP)) + 1


@cache
def _roles() -> Array:
    """By code point. Marks are letters, since the vowels of Indian scripts are marks."""
    groups = np.array([unicodedata.category(chr(code))[0] for code in range(_LAST_CODE + 1)])
    roles = np.full(len(groups), _GAP, np.uint8)
    roles[np.isin(groups, ["L", "M", "N"])] = _LETTER
    for start, end in _UNSPACED:
        roles[start:end][roles[start:end] == _LETTER] = _SIGN
    roles[groups == "S"] = roles[[ord("!"), ord("?"), ord("%")]] = _SIGN
    return roles


def _scrambled(hashes: Array) -> Array:
    return (hashes ^ hashes >> 15) * _MIXER


def _bucket(hashes: Array) -> Array:
    return _scrambled(_scrambled(hashes)) >> 32 - _BITS
