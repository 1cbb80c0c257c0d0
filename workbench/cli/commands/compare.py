"""`workbench compare`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

from rich.table import Table
from rich.text import Text
from typer import Argument, Exit, Option

from workbench.analysis.comparison import ComparedMetric, RunComparison, StepPair, compare, figures
from workbench.analysis.diff.functions import diff_functions, differing, summary
from workbench.analysis.diff.rows import DiffRows
from workbench.analysis.run_snapshots import RunSnapshots
from workbench.cli.terminal import FAILED, JsonFlag, console, print_json
from workbench.model import differences, wording
from workbench.model.errors import UserError
from workbench.model.run import Run, Span
from workbench.storage import run_file

_COLOURS = {"-": "red", "+": "green", "@": "dim"}


def command(
    first: Annotated[Path, Argument(metavar="A.pwbrun", help="The run to start from.")],
    second: Annotated[Path, Argument(metavar="B.pwbrun", help="The run to compare with it.")],
    lines: Annotated[
        int, Option(min=0, help="Lines of the first difference's diff to print; 0 for all.")
    ] = 60,
    as_json: JsonFlag = False,
) -> None:
    """Find the first step after which two saved runs have different IR. No compiler is started."""
    a, b = run_file.load_finished(first), run_file.load_finished(second)
    comparison = compare(RunSnapshots.of(a), RunSnapshots.of(b))
    difference = comparison.first_difference
    if difference is None and comparison.unknown:
        raise UserError(f"These runs cannot be compared. {comparison.verdict()}")
    measured = figures(comparison, a, b)
    if as_json:
        print_json(_document(comparison, measured, a, b))
    else:
        out = console()
        out.print(f"A: {first}. {wording.headline(a)}\nB: {second}. {wording.headline(b)}")
        out.print(*(f"  {text}\n" for text in differences.differences(a, b)), sep="")
        out.print(
            _table(("pass", "A", "B", "change", "IR"), map(StepPair.cells, comparison.pairs)), ""
        )
        out.print(_table(("", "A", "B", "change"), map(ComparedMetric.cells, measured)), "")
        out.print(comparison.verdict())
        patch = _patch(difference, a, b) if difference else []
        for line in patch[: lines or None]:
            out.print(Text(line, _COLOURS.get(line[:1], "")), soft_wrap=True)
        if 0 < lines < len(patch):
            out.print(f"… {wording.plural(len(patch) - lines, 'more line')}; --lines 0 prints all.")
    if difference:
        raise Exit(FAILED)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for place, heading in enumerate(headings):
        table.add_column(heading, justify="right" if 0 < place < 4 else "left")
    for row in rows:
        table.add_row(*row)
    return table


def _patch(pair: StepPair, a: Run, b: Run) -> list[str]:
    old, new = pair.points
    if old is None or new is None:
        return [run.failure.message for run in (a, b) if run.failure]
    diffs = diff_functions(differing((a.archive, old), (b.archive, new)))
    patch = [f"From A to B, functions: {summary(diffs)}."]
    for diff_rows in map(DiffRows, diffs):
        patch.append(f"=== {diff_rows.diff.name}: {diff_rows.verdict}")
        patch += diff_rows.patch(diff_rows.rows()) if diff_rows.diff.change != "renamed" else []
    return patch


def _document(
    comparison: RunComparison, measured: list[ComparedMetric], a: Run, b: Run
) -> dict[str, object]:
    first = comparison.first_difference
    return {
        "same": first is None,
        "first_difference": first
        and {"a": first.a and first.a.name, "b": first.b and first.b.name},
        "message": comparison.verdict(),
        "status": {"a": a.status, "b": b.status},
        "settings": differences.differences(a, b),
        "inputs": comparison.inputs.likeness,
        "steps": [{"a": _step(p.a), "b": _step(p.b), "ir": p.likeness} for p in comparison.pairs],
        "figures": {figure.key: {"a": figure.a, "b": figure.b} for figure in measured},
    }


def _step(span: Span | None) -> dict[str, object] | None:
    if span is None:
        return None
    return {"id": span.id, "name": span.name, "seconds": span.seconds, "outcome": span.outcome}
