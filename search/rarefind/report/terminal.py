"""The summaries that commands print. User text is never read as markup or control codes."""

import io
import itertools
import os
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rarefind.report import experiments, sentences
from rarefind.report.sentences import number


def make_console(**options: Any) -> Console:
    """Notebooks and CI systems ask for colour, but cannot move a cursor as a terminal does."""
    file = options.get("file") or (sys.stderr if options.get("stderr") else sys.stdout)
    options |= {"force_terminal": file.isatty(), "force_jupyter": False}
    console = Console(markup=False, emoji=False, highlight=False, **options)
    if not console.is_terminal:
        console.width, console.soft_wrap = 120, True  # A sentence stays one line, for grep.
    return console


def plain(text: str, style: str = "") -> Text:
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style)


def short_path(path: str | Path) -> str:
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("..") else relative


def ui_command(summary: Mapping[str, Any]) -> str:
    return f"rarefind ui {shlex.quote(short_path(summary['study']))}"


def summary_text(summary: dict[str, Any]) -> str:
    print_summary(summary, with_data_notes=True, console=make_console(file=(text := io.StringIO())))
    return text.getvalue()


def print_summary(
    summary: dict[str, Any], *, with_data_notes: bool, console: Console | None = None
) -> None:
    console = console or make_console()
    if summary["model"]:
        console.print(plain(" ".join(sentences.answer(summary)), "bold"))
        for alarm in sentences.alarms(summary):
            console.print(plain(alarm, "bold red"))
        console.print()
        console.print(
            class_table("Holdout class" if summary["holdout"] else "Fold class", summary["classes"])
        )
        if summary["weight"]:
            console.print(plain(f"All scores are{sentences.weighted(summary)}.", "dim"))
        console.print()
        console.print(plain(experiments.verdict(summary)))
        console.print()
    for label, fact in facts_about(summary).items():
        console.print(Text.assemble((f"{label:<11}", "bold"), plain(fact)), soft_wrap=True)
    for note in [*(summary["warnings"] if with_data_notes else []), *summary["notes"]]:
        console.print(plain(f"Note: {note}", "yellow"), soft_wrap=True)


def facts_about(summary: dict[str, Any]) -> dict[str, str]:
    study = shlex.quote(short_path(summary["study"]))
    state = {
        "running": "; still running",
        "stopped": f"; stopped, continue with `rarefind resume {study}`",
    }
    facts = {"Trials": sentences.trial_counts(summary["trials"]) + state.get(summary["state"], "")}
    if best := summary["best"]:
        metric = sentences.metric_name(summary["metric"], len(summary["data"]["classes"]))
        params = best["params"]
        facts["Best trial"] = (
            f"{best['trial']}: resampler {params['resampler']}, model {params['learner']}, "
            f"cross-validated {metric}{sentences.weighted(summary)} {number(best['cv'])}"
            f"{sentences.under_own_rule(summary)}"
        )
    if summary["headway"]:
        facts["Headway"] = sentences.headway(summary["headway"])
    if summary["model"]:
        facts["Model"] = sentences.members(summary)
        if summary["latency"]:
            facts["Latency"] = sentences.latency(summary)
        if summary["images"]:
            facts["Images"] = sentences.images(summary)
        if summary["features"]:
            facts["Features"] = experiments.features(summary["features"])
        if summary["devices"]:
            on_gpu = " and ".join(name.removeprefix("gpu: ") for name in summary["devices"][1:])
            facts["Ran on"] = f"the GPU for {on_gpu}, the CPU for the rest" if on_gpu else "the CPU"
        facts["Rule"] = sentences.rule(summary)
        if (earlier := summary["earlier_rules"]) and sentences.under_own_rule(summary):
            facts["Rule"] += (
                f"; set by `decide`, over the study's own (undo: --restore {earlier - 1})"
            )
        facts["Saved in"] = short_path(summary["model_file"])
        facts["Predict"] = f"rarefind predict {study} DATA --out predictions.csv"
        facts["Report"] = short_path(summary["report"])
    if problem := summary["mlflow"].get("error"):
        facts["MLflow"] = f"not up to date ({problem}). Fill the gap with: rarefind sync {study}"
    elif summary["mlflow"]["run_id"]:
        facts["MLflow"] = ui_command(summary)
    if name := summary["mlflow"].get("registered_model"):
        facts["Registry"] = name
    elif reason := summary["mlflow"].get("not_registered"):
        facts["Registry"] = f"not registered: {reason}"
    return facts


def class_table(heading: str, classes: dict[str, dict[str, Any]]) -> Table:
    table = new_table(heading, "Rows", "Precision", "Recall", "F1")
    for label, scores in classes.items():
        cells = [
            Text.assemble(f"{s['value']:.3f}", (f" ({s['low']:.3f}-{s['high']:.3f})", "dim"))
            if s
            else Text("-")
            for s in (scores[kind] for kind in ("precision", "recall", "f1"))
        ]
        table.add_row(plain(label), f"{scores['rows']:,}", *cells)
    return table


def print_inspection(found: dict[str, Any]) -> None:
    console, data = make_console(), found["data"]
    console.print(plain(sentences.data_size(data), "bold"), end="\n\n")
    classes = new_table(f"Class in {found['target']}", "Rows", "Share")
    for label, rows in data["classes"].items():
        classes.add_row(plain(label), f"{rows:,}", f"{rows / data['rows']:.2%}")
    columns = new_table("Column", "Type", "Distinct", "Missing")
    for column in found["columns"]:
        columns.add_row(
            plain(column["name"]),
            column["type"],
            f"{column['distinct']:,}",
            f"{column['missing']:,}",
        )
    console.print(classes, "", columns, sep="\n")
    for warning in found["warnings"]:
        console.print(plain(f"Note: {warning}", "yellow"), soft_wrap=True)


def print_comparison(comparison: dict[str, Any]) -> None:
    from rarefind.report.comparison import findings, standings

    console = make_console()
    console.print(plain(" ".join(findings(comparison)), "bold"), end="\n\n")
    metric = sentences.metric_name(comparison["metric"], comparison["classes"])
    ends = ", with 95% intervals" if comparison["sets"] == 1 and comparison["intervals"] else ""
    console.print(plain(f"{sentences.capitalised(metric)}, {comparison['basis']}{ends}:"))
    columns = standings(comparison)
    room = console.width - min(max(map(len, comparison["means"])), 40)
    while columns:  # As many tables as it takes to fit the window.
        widths = itertools.accumulate(
            max(map(len, [name, *column.values()])) + 2 for name, column in columns.items()
        )
        names = list(columns)[: max(sum(width <= room for width in widths), 1)]
        table, shown = new_table("Method", *names), [columns.pop(name) for name in names]
        for method in comparison["means"]:
            table.add_row(plain(method), *(plain(column.get(method, "")) for column in shown))
        console.print(table, end="\n")
        console.print()
    for note in comparison["notes"]:
        console.print(plain(f"Note: {note}", "yellow"), soft_wrap=True)
    console.print(plain(f"Report: {short_path(comparison['report'])}"), soft_wrap=True)
    if problem := (comparison["mlflow"] or {}).get("error"):
        console.print(plain(f"MLflow: not updated ({problem})"))


def new_table(first: str, *others: str) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(plain(first), overflow="fold")
    for name in others:
        table.add_column(plain(name), justify="right", no_wrap=True)
    return table
