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
        notice(f"{wording.headline(run)}\n{run.failure.message}")
    elif not as_json:
        print(wording.headline(run))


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
