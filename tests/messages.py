"""Made-up incident reports, in which a few words tell the class."""

import numpy as np
import pandas as pd

_SENTENCE = (
    "the crew reported that after start a small valve near left right pump was checked again "
    "during night shift and then replaced by our team with no further delay on this unit"
)
FILLER = _SENTENCE.split()
ALARMS = ("fire", "smoke", "sparks")


def reports(rows=400, seed=0, share=0.15):
    rng = np.random.default_rng(seed)
    is_fault = rng.random(rows) < share
    texts = []
    for fault in is_fault:
        words = rng.choice(FILLER, rng.integers(6, 12)).tolist()
        if fault:
            words[rng.integers(len(words))] = str(rng.choice(ALARMS))
        texts.append(" ".join(words))
    return pd.DataFrame({"report": texts, "label": np.where(is_fault, "fault", "ok")})


def in_script(frame, first_code, joint):
    """The same reports, with each word made of three letters from another script."""
    rng = np.random.default_rng(0)
    spelt = {
        word: "".join(map(chr, first_code + rng.integers(30, size=3)))
        for word in (*FILLER, *ALARMS)
    }
    return frame.assign(report=[joint.join(map(spelt.get, t.split())) for t in frame["report"]])
