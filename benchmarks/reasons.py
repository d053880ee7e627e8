"""What `reasons=3` adds to the time of a prediction, at a 1% alert rate, and how often the first
reason is the cause that was planted. The model comes from the default search."""

import tempfile

import numpy as np
import pandas as pd

import rarefind
from common import finish, options, timed


def planted(rows, columns, rate, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    cause = np.where(rng.random(rows) < rate, rng.choice(frame.columns[:5], rows), "")
    for sign, name in zip((1, -1, 1, -1, 1), frame, strict=False):
        frame.loc[cause == name, name] += 6 * sign
    return frame.assign(label=cause != ""), cause


if __name__ == "__main__":
    args = options(__doc__, rows=200_000, columns=30, trials=12)
    with tempfile.TemporaryDirectory() as study:
        settings = {"trials": args.trials, "workers": 0, "tracking_uri": "none", "progress": False}
        data = planted(15_000, args.columns, 0.01, 0)[0]
        model = rarefind.search(data, target="label", study=study, **settings).model
    fresh, cause = planted(args.rows, args.columns, 0.01, 1)
    model.predict_frame(fresh[:1000], reasons=3)
    plain = timed(model.predict_frame, fresh)[0]
    seconds, found = timed(model.predict_frame, fresh, reasons=3)
    true_alerts = found["prediction"] & fresh["label"]
    finish(
        args,
        times_predict=seconds / plain,
        predict_seconds=plain,
        alert_rate=float(found["prediction"].mean()),
        cause_first=float((found["reason_1"] == cause)[true_alerts].mean()),
    )
