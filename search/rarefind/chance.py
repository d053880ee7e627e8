"""Random numbers that have nothing to do with the user's own."""

import numpy as np

_OURS = (0x72617265,)


def generator(*seeds: int) -> np.random.Generator:
    """Not `default_rng(seed)`: data simulated from that very stream would split along a column."""
    return np.random.default_rng(np.random.SeedSequence(seeds, spawn_key=_OURS))
