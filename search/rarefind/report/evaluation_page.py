"""An evaluation as a page in the report's style, and as a summary in the terminal."""

import json
from pathlib import Path

from rich.text import Text

from rarefind.decision.intervals import Interval
from rarefind.decision.measures import Measures
from rarefind.files import replacing
from rarefind.monitoring.evaluation import Evaluation
from rarefind.monitoring.scores import has_two_classes
from rarefind.report import model_charts, terminal
from rarefind.report.decision_curve import decision_curve
from rarefind.report.evaluation_sentences import findings
from rarefind.report.pages import render
from rarefind.report.sentences import metric_name, number, percent
from rarefind.report.terminal import plain


def write_evaluation(found: Evaluation, judged: Measures | None) -> None:
    """The page, and beside it the same findings as JSON. `judged` has the labelled rows."""
    charts, curves = None, None
    if judged and has_two_classes(judged):
        charts = model_charts.reliability(judged), decision_curve(judged)
        if judged.goal.positive is not None:
            curves = model_charts.curves(judged, judged.goal.positive, small=False)
    page = render(
        "evaluation.html",
        found=found,
        name=Path(found["study"]).name,
        rival=found["rival"] and Path(found["rival"]["study"]).name,
        charts=charts,
        curves=curves,
    )
    file = Path(found["report"])
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        stream.write(page)
    with replacing(file.with_suffix(".json")) as stream:
        stream.write(json.dumps({k: v for k, v in found.items() if k != "mlflow"}).encode())


def print_evaluation(found: Evaluation) -> None:
    console = terminal.make_console()
    for place, (text, is_alarm) in enumerate(findings(found)):
        console.print(plain(text, "bold red" if is_alarm else "" if place else "bold"))
    if found["classes"]:
        console.print("", terminal.class_table("Class", found["classes"]), sep="\n")
    metric = found["metric"]
    for column, subgroups in found["groups"].items():
        headings = ["Rows", "Flagged"]
        if found["scores"]:
            headings += [
                "Rare",
                "Missed",
                "False alarms",
                metric_name(metric, len(found["labels"])),
            ]
        table = terminal.new_table(column, *headings)
        for name, own in subgroups.items():
            score = (own["scores"] or {}).get(metric)
            cells = [
                Text(f"{own['rows']:,}"),
                _rate(own["alert_rate"], with_interval=not found["scores"]),
                Text(f"{own['rare_rows']:,}"),
                _rate(own["miss_rate"]),
                _rate(own["false_alarm_rate"]),
                Text(number(score["value"]) if score else "-"),
            ]
            table.add_row(plain(name, "bold red" if own["worse"] else ""), *cells[: len(headings)])
        console.print("", table, sep="\n")
    console.print()
    for note in found["notes"]:
        console.print(plain(f"Note: {note}", "yellow"), soft_wrap=True)
    console.print(plain(f"Report: {terminal.short_path(found['report'])}"), soft_wrap=True)
    if logged := found["mlflow"]:
        problem = logged.get("error")
        said = f"not updated ({problem})" if problem else terminal.ui_command(found)
        console.print(plain(f"MLflow: {said}"), soft_wrap=True)


def _rate(rate: Interval | None, *, with_interval: bool = True) -> Text:
    if not rate:
        return Text("-")
    ends = f" ({percent(rate['low']).removesuffix('%')}-{percent(rate['high'])})"
    return Text.assemble(percent(rate["value"]), (ends if with_interval else "", "dim"))
