"""What each command does: call the Python interface, and print."""

import json
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rarefind
from rarefind.cli import launch
from rarefind.errors import SearchError


def dispatch(command: str, options: dict[str, Any], started: float) -> None:
    if command == "launch":
        launch.run(options)
        return
    if "json" not in options:
        _WITHOUT_JSON[command](**options)
        return
    as_json, studies = options.pop("json"), options.pop("studies", ())
    if command in ("run", "resume"):
        options["started"] = started
    with stdout_to_stderr():
        answer = getattr(rarefind, "search" if command == "run" else command)(*studies, **options)
    found = answer if isinstance(answer, dict) else answer.summary
    if as_json:
        print(json.dumps(found))
    else:
        _print(command, found)
    if failed := [study for study in found.get("studies", ()) if "error" in study]:
        raise SearchError(
            f"{len(failed)} of {len(found['studies'])} studies failed. "
            f"The first, {failed[0]['name']}: {failed[0]['error']}"
        )


def _print(command: str, found: dict[str, Any]) -> None:
    from rarefind.report import terminal

    if command == "inspect":
        terminal.print_inspection(found)
    elif command == "sync":
        print(f"MLflow is up to date. Open it with: {terminal.ui_command(found)}")
    elif command == "compare":
        terminal.print_comparison(found)
    elif command == "batch":
        if found["comparison"]:
            terminal.print_comparison(found["comparison"])
        print(*found["notes"], f"Studies: {terminal.short_path(found['batch'])}", sep="\n")
    else:
        terminal.print_summary(found, with_data_notes=command == "status")


@contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """A plug-in's own printing, from Python or from C, must not end up in the answer."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _predict(study: str, data: str, out: str | None, **reading: Any) -> None:
    from rarefind.cli.output import table_writer

    is_parquet, rows = bool(out and out.lower().endswith((".parquet", ".pq"))), 0
    with (
        table_writer(out, data, parquet=is_parquet) as write,
        stdout_to_stderr(),
        warnings.catch_warnings(record=True) as caught,
    ):
        for frame in rarefind.load(study).predict_pieces(data, **reading):
            write(frame)
            rows += len(frame)
    for warning in caught:
        if warning.category.__module__.startswith("rarefind"):
            print(f"Note: {warning.message}", file=sys.stderr)
    if out:
        print(f"Wrote {rows:,} predictions to {out}", file=sys.stderr)


def _features(folder: str, out: str, as_json: bool, **settings: Any) -> None:
    from rarefind.cli.output import table_writer

    given = {key: value for key, value in settings.items() if value is not None}
    with table_writer(out, folder, parquet=not out.lower().endswith(".csv")) as write:
        write(frame := rarefind.features(folder, **given))
    found = {"out": out, "images": len(frame), "features": frame.shape[1] - 2} | frame.attrs
    said = (
        "Wrote {features:,} features of {images:,} images to {out}; {extracted:,} were not cached."
    )
    print(json.dumps(found) if as_json else said.format(**found))


def _fetch(backbones: list[str], out: str) -> None:
    print(*rarefind.fetch(*backbones, out=out).values(), sep="\n")


def _report(study: str) -> None:
    print(rarefind.write_report(study))


def _spaces(name: str | None) -> None:
    from rarefind.config.space import load_space, shipped_spaces
    from rarefind.config.text import read_yaml, yaml_text

    shipped = shipped_spaces()
    if name is None:
        for key, file in shipped.items():
            print(f"{key:<12} {read_yaml(file)['description']}")
    elif name in shipped:
        print(shipped[name].read_text(), end="")
    else:
        from rarefind.config import plugins
        from rarefind.study.space_check import check_space

        plugins.add_import_roots([str(Path.cwd()), str(Path(name).resolve().parent)])
        check_space(space := load_space(name))
        print(yaml_text(space.written()), end="")


def _ui(study: str | None, port: int, tracking_uri: str | None) -> None:
    from rarefind.tracking.ui import open_ui

    open_ui(study, tracking_uri, port)


_WITHOUT_JSON: dict[str, Callable[..., None]] = {
    "predict": _predict,
    "features": _features,
    "fetch": _fetch,
    "report": _report,
    "spaces": _spaces,
    "ui": _ui,
}
