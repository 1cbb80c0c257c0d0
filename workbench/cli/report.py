"""A run as the command line reports it: a table for people, and JSON for scripts."""

from rich.table import Table

from workbench.api.running import run_result
from workbench.cli.terminal import console, notice, print_json
from workbench.model import wording
from workbench.model.run import Run
from workbench.model.unchanged import explained_outcome


def report(run: Run, as_json: bool) -> None:
    for warning in run.warnings:
        notice(f"Warning: {warning.text}")
    if as_json:
        print_json(run_result(run))
    else:
        console().print(_table(run))
    if run.failure:
        notice(f"{wording.headline(run)}\n{wording.failure_details(run.failure)}")
    elif not as_json:
        print(wording.headline(run))


def shown_log(run: Run) -> str:
    """The log to print.

    After a failure it is only that pass's, unless the user asked to print the IR.
    """
    prints = run.project.instruments or any(span.label == "PrintIR" for span in run.steps())
    if run.failure and run.status != "cancelled" and not prints:
        return run.failure_log()
    return "".join(remark.text for remark in run.log)


def _table(run: Run) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("pass")
    table.add_column("time", justify="right")
    table.add_column("outcome")
    for span in run.steps():
        table.add_row(
            "  " * span.depth + span.label + (" (required)" if span.role == "required" else ""),
            "" if span.reason else wording.duration(span.seconds),
            explained_outcome(run, span),
            style={"failed": "bold red", "changed": ""}.get(span.outcome, "dim"),
        )
    return table
