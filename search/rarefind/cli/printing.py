"""Each command's answer, for people. The report's modules load only once there is one to print."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rarefind.monitoring.evaluation import Evaluation

Answer = dict[str, Any]  # What `--json` prints.


def summary(study: Answer) -> None:
    from rarefind.report import terminal

    terminal.print_summary(study, with_data_notes=False)  # The search has shown them.


def status(study: Answer) -> None:
    from rarefind.report import terminal

    terminal.print_summary(study, with_data_notes=True)


def inspection(found: Answer) -> None:
    from rarefind.report import terminal

    terminal.print_inspection(found)


def evaluation(found: Evaluation) -> None:
    from rarefind.report.evaluation_page import print_evaluation

    print_evaluation(found)


def synced(study: Answer) -> None:
    from rarefind.report import terminal

    print(f"MLflow is up to date. Open it with: {terminal.ui_command(study)}")


def comparison(found: Answer) -> None:
    from rarefind.report import terminal

    terminal.print_comparison(found)


def batch(found: Answer) -> None:
    from rarefind.report import terminal

    if found["comparison"]:
        terminal.print_comparison(found["comparison"])
    print(*found["notes"], f"Studies: {terminal.short_path(found['batch'])}", sep="\n")


def features(written: Answer) -> None:
    print(
        f"Wrote {written['features']:,} features of {written['images']:,} images to "
        f"{written['out']}; {written['extracted']:,} were not cached."
    )


def job(job: Answer) -> None:
    print(f"Job file: {job['job_file']}")
    print(f"Submitted: {job['job_id']}" if job["job_id"] else f"Submit it: {job['submit']}")
    if job["follow"]:
        print(f"Follow it: {job['follow']}")
    print(f"Results: {job['study']}", *(f"Note: {note}" for note in job["notes"]), sep="\n")
