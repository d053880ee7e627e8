"""What a command does beyond calling the Python interface.

Each imports what it needs when called, so that `--help` is quick.
"""

import sys
import warnings
from pathlib import Path
from typing import Any, Unpack

from rarefind import api
from rarefind.cli.streams import stdout_to_stderr
from rarefind.config.keywords import FeatureKeywords, PredictKeywords
from rarefind.errors import SearchError


def predict(
    study: str,
    data: str,
    out: str | None = None,
    copy: list[str] | None = None,
    reasons: int = 0,
    trust: bool = False,
    **reading: Unpack[PredictKeywords],
) -> None:
    from rarefind.cli.output import table_writer
    from rarefind.report.tables import without_formulas

    is_parquet = bool(out and out.lower().endswith((".parquet", ".pq")))
    rows = 0
    with (
        table_writer(out, data, parquet=is_parquet) as write,
        stdout_to_stderr(),
        warnings.catch_warnings(record=True) as caught,
    ):
        model = api.load(study, trust=trust)
        for frame in model.predict_pieces(data, copy=copy, reasons=reasons, **reading):
            # Labels and paths are for programs. All other text may come from outsiders.
            exact = {"prediction", "path"} - set(copy or ())
            write(frame if is_parquet else without_formulas(frame, exact))
            rows += len(frame)
    for warning in caught:
        if warning.category.__module__.startswith("rarefind"):
            print(f"Note: {warning.message}", file=sys.stderr)
    if out:
        print(f"Wrote {rows:,} predictions to {out}", file=sys.stderr)


def write_features(folder: str, out: str, **settings: Unpack[FeatureKeywords]) -> dict[str, Any]:
    from rarefind.cli.output import table_writer

    with table_writer(out, folder, parquet=not out.lower().endswith(".csv")) as write:
        frame = api.features(folder, **settings)
        write(frame)
    return {"out": out, "images": len(frame), "features": frame.shape[1] - 2} | frame.attrs


def describe_spaces(name: str | None = None) -> str:
    from rarefind.config.space import load_space, shipped_spaces
    from rarefind.config.text import read_yaml, yaml_text

    shipped = shipped_spaces()
    if name is None:
        return "".join(f"{k:<12} {read_yaml(file)['description']}\n" for k, file in shipped.items())
    if name in shipped:
        return shipped[name].read_text()
    from rarefind.config import plugins
    from rarefind.study.space_check import check_space

    plugins.add_import_roots([str(Path.cwd()), str(Path(name).resolve().parent)])
    space = load_space(name)
    check_space(space)
    return yaml_text(space.written())


def open_ui(port: int, study: str | None = None, tracking_uri: str | None = None) -> None:
    from rarefind.tracking import ui

    ui.open_ui(study, tracking_uri, port)


def require_no_failed_study(batch: dict[str, Any]) -> None:
    if failed := [study for study in batch["studies"] if "error" in study]:
        raise SearchError(
            f"{len(failed)} of {len(batch['studies'])} studies failed. "
            f"The first, {failed[0]['name']}: {failed[0]['error']}"
        )
