"""Tell which images are the same picture: resized, recompressed, brightened or mirrored."""

import numpy as np
from PIL import Image

from rarefind.arrays import Array

SIDE = 32
_MARGIN = 0.1  # Frames, captions and watermarks are at the edges.
_FREQUENCIES = 12
_ALIKE = 0.68
_FAINTEST = 0.1
_MOST_COLOUR_GAP = 0.08
_FEWEST_TO_CENTRE = 20
_PAIRS_AT_A_TIME = 20_000_000

_WAVES = np.arange(_FREQUENCIES)
_COSINES = np.cos(np.pi * np.outer(_WAVES, np.arange(SIDE) + 0.5) / SIDE) / SIDE
# Photos have most of their contrast in the broadest waves, which say least about which is which.
_EMPHASIS = np.hypot(*np.meshgrid(_WAVES, _WAVES))
_MIRROR = np.tile((-1.0) ** _WAVES, _FREQUENCIES).astype(np.float32)


def signature(image: Image.Image) -> Array:
    """The broad pattern of light and dark, and then two numbers for the mean colour."""
    inner = tuple(share * side for share in (_MARGIN, 1 - _MARGIN) for side in image.size)
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, inner)  # type: ignore[arg-type]
    pixels = np.asarray(small, np.float32) / 255
    red, green, blue = pixels.mean(axis=(0, 1))
    pattern = _COSINES @ pixels.mean(axis=2) @ _COSINES.T * _EMPHASIS
    pattern = np.sign(pattern) * np.abs(pattern) ** 0.5  # Or one strong outline would decide.
    return np.append(pattern, [red - green, blue - green]).astype(np.float32)


def look_alike_codes(signatures: Array, digests: Array) -> Array:
    """One code per set of near-identical images."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, firsts, files = np.unique(digests, return_index=True, return_inverse=True)
    first, second = _alike_pairs(signatures[firsts])
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(firsts),) * 2)
    return connected_components(links, directed=False)[1][files]


def _alike_pairs(signatures: Array) -> Array:
    patterns, colours = _unit(signatures[:, :-2]), signatures[:, -2:]
    # X-rays, or parts on a belt, all share one layout. Only what sets an image apart counts.
    usual = patterns.mean(axis=0) * (len(patterns) >= _FEWEST_TO_CENTRE)
    own, mirrored = _unit(patterns - usual), _unit(patterns * _MIRROR - usual)
    is_flat = np.linalg.norm(signatures[:, :-2], axis=1) < _FAINTEST
    own[is_flat] = mirrored[is_flat] = 0
    pairs, step = [], max(_PAIRS_AT_A_TIME // len(own), 1)
    for start in range(0, len(own), step):
        some = own[start : start + step]
        likeness = np.maximum(some @ own[start:].T, some @ mirrored[start:].T)
        first, second = np.argwhere(likeness >= _ALIKE).T + start
        same_colour = np.abs(colours[first] - colours[second]).max(axis=1) < _MOST_COLOUR_GAP
        pairs.append(np.stack([first, second])[:, same_colour])
    return np.hstack(pairs)


def _unit(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-4)
