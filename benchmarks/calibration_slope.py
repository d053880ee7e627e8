"""The delivered model's calibration slope on each realistic table's test file. 1 is right.

The slope is that of a logistic regression of the outcome on the predicted log-odds.
"""

import tempfile

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import rarefind
from common import DATA, finish, options

TABLES = {
    "diabetes-readmission": {"target": "readmitted", "positive": "<30", "group": "patient_nbr"},
    "vehicle-claim-fraud": {"target": "FraudFound_P", "positive": 1},
    "online-shoppers": {"target": "Revenue", "positive": True},
    "give-me-some-credit": {"target": "SeriousDlqin2yrs", "positive": 1},
}


def slope(chances, happened):
    log_odds = np.log(chances / (1 - chances))[:, None]
    return float(LogisticRegression(C=1e9).fit(log_odds, happened).coef_[0, 0])


if __name__ == "__main__":
    args, slopes = options(__doc__, trials=20, tables=",".join(TABLES)), {}
    for name in args.tables.split(","):
        settings, folder = TABLES[name], DATA / "realistic" / name
        test = pd.read_parquet(folder / "test.parquet")
        with tempfile.TemporaryDirectory() as study:
            quiet = {"workers": 0, "tracking_uri": "none", "progress": False, "study": study}
            result = rarefind.search(
                folder / "train.parquet", trials=args.trials, **settings, **quiet
            )
            chances = result.model.predict_frame(test)[f"proba_{settings['positive']}"].to_numpy()
        happened = test[settings["target"]] == settings["positive"]
        slopes[name] = slope(chances.clip(1e-9, 1 - 1e-9), happened)
    finish(args, **slopes)
