"""How close a GAN's rows come to the real rare rows of each defect set, trained and untrained.

The measure is the energy distance on ranks, over the real rows' own spread: 0 is alike.
"""

import warnings
from pathlib import Path

import numpy as np

from common import DATA, finish, options, tables, timed
from published_protocols import as_numbers
from rarefind import GANOverSampler


def distance(X, y, **settings):
    sampler = GANOverSampler(checkpoint="last", random_state=0, **settings)
    sampler.fit_resample(X, y)
    return next((curves["distance"][-1] for curves in sampler.curves_.values()), np.nan)


if __name__ == "__main__":
    args = options(__doc__, data=str(DATA))
    warnings.simplefilter("ignore")
    sets = {
        f.stem: as_numbers(f, t) for f, t in tables(Path(args.data)) if f.parent.name == "defects"
    }
    figures = {}
    for name, settings in {
        "untrained": {"steps": 0},
        "bce": {"loss": "bce"},
        "wgan_gp": {},
    }.items():
        distances = [distance(*rows, **settings) for rows in sets.values()]
        figures[name] = [round(float(end(distances)), 3) for end in (np.nanmin, np.nanmax)]
    seconds, _ = timed(distance, *sets["kc2"], loss="bce", steps=10_000)
    finish(args, **figures, kc2_10000_steps_s=seconds)
