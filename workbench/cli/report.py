"""A run as the command line reports it: a table for people, and JSON for scripts."""

from rich.table import Table

from workbench.cli.terminal import console, notice, print_json
from workbench.model import wording
from workbench.model.run import Run


def report(run: Run, as_json: bool) -> None:
    for warning in run.warnings:
        notice(f"Warning: {warning.text}")
    if as_json:
        print_json(document(run))
    else:
        console().print(_table(run))
    if run.failure:
        notice(f"{wording.headline(run)}\n{run.failure.message}")
    elif not as_json:
        print(wording.headline(run))


def document(run: Run) -> dict[str, object]:
    return {
        "status": run.status,
        "seconds": run.seconds,
        "failure": _failure(run),
        "passes": [
            {
                "id": span.id,
                "name": span.name,
                "depth": span.depth,
                "seconds": span.seconds,
                "outcome": span.outcome,
                "reason": span.reason,
                "role": span.role,
            }
            for span in run.spans
        ],
        "warnings": [warning.text for warning in run.warnings],
        "samples": [
            {"series": s.series, "unit": s.unit, "time": s.time, "value": s.value, "pass": s.span}
            for s in run.samples
        ],
    }


def _failure(run: Run) -> dict[str, object] | None:
    if run.failure is None:
        return None
    culprit = run.culprit()
    failure: dict[str, object] = {
        "pass": culprit and (culprit.id or culprit.name),
        "step": culprit and run.step_path(culprit),
        "message": run.failure.message,
        "log": "".join(remark.text for remark in run.log)[-20_000:],
    }
    if run.failure.instrument:
        failure["instrument"] = run.failure.instrument
    return failure


def _table(run: Run) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("pass")
    table.add_column("time", justify="right")
    table.add_column("outcome")
    for span in run.steps():
        table.add_row(
            "  " * span.depth + span.label + " (required)" * (span.role == "required"),
            "" if span.reason else wording.duration(span.seconds),
            wording.outcome(span),
            style={"failed": "bold red", "changed": ""}.get(span.outcome, "dim"),
        )
    return table
