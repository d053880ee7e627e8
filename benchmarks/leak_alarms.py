"""What is said about leaks in each real table, none of which has one. No search is run."""

import re

import pandas as pd

from common import DATA, FRAUD, finish, options, tables
from rarefind.data.repeated_ids import find_repeated_id
from rarefind.study.plan import plan_study


def real_tables():
    yield from ((file.stem, file, {"target": target}) for file, target in tables(DATA))
    yield FRAUD.stem, FRAUD, {"target": "Class"}
    for row in pd.read_csv(DATA / "realistic" / "index.csv", keep_default_na=False).itertuples():
        file = DATA / "realistic" / row.name / "train.parquet"
        yield row.name, file, {"target": row.target}


if __name__ == "__main__":
    args, count, alarms, ids = options(__doc__), 0, {}, {}
    for name, file, settings in real_tables():
        plan, count = plan_study(file, None, settings), count + 1
        if said := [
            n for n in plan.notes if re.search("gives away|nearly the same|oversampled", n)
        ]:
            alarms[name] = said
        if repeated := find_repeated_id(plan.table, plan.splits.scored):
            ids[name] = repeated.column
    finish(args, tables=count, alarms=alarms, ids_measured_both_ways=ids)
