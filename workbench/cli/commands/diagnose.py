"""`workbench diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.analysis.diagnosis import report
from workbench.api.diagnosis.use_case import DiagnoseOptions, diagnose, diagnose_result
from workbench.cli.jobs import command_jobs
from workbench.cli.project_options import CheckedProjectOptions, takes_project
from workbench.cli.terminal import (
    FAILED,
    INCONCLUSIVE,
    USAGE,
    JsonFlag,
    notice,
    print_json,
)
from workbench.model.catalogue import Catalogue
from workbench.model.diagnosis import Diagnosis
from workbench.model.wording import step_name

_STATUS = {"none": 0, "inconclusive": INCONCLUSIVE, "bad-input": USAGE}


@takes_project
def command(
    options: CheckedProjectOptions,
    reproducer: Annotated[
        Path | None, typer.Option(help="Write a stand-alone script that shows the fault.")
    ] = None,
    bug_report: Annotated[
        Path | None, typer.Option("--report", help="Write a bug report that is safe to post.")
    ] = None,
    private: Annotated[
        bool,
        typer.Option(
            "--include-private",
            help="Put your weights, arrays, plugin source and paths in the bug report.",
        ),
    ] = False,
    cure: Annotated[bool, typer.Option("--cure", help="Look for a missing earlier pass.")] = False,
    reduce: Annotated[bool, typer.Option(help="Shrink the pipeline and the module.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Find the earliest pass that fails, leaves ill-formed IR or changes the result."""
    own = DiagnoseOptions(
        reproducer=reproducer, report=bug_report, include_private=private, reduce=reduce, cure=cure
    )
    own.check()
    options.check_outputs(own.outputs)
    with command_jobs() as jobs:
        resolved = options.resolve(jobs)
        found = diagnose(jobs, resolved, own)
    if as_json:
        print_json(diagnose_result(found, resolved.catalogue))
    else:
        _print(found, resolved.catalogue)
    if reproducer and found.reproducer:
        notice(f"Wrote {reproducer}. It was run once, and fails as the pipeline does.")
    elif reproducer:
        notice(f"{reproducer} was not written: no script was found that reproduces a fault.")
    raise typer.Exit(_STATUS.get(found.kind, FAILED))


def _print(found: Diagnosis, catalogue: Catalogue) -> None:
    print(f"{report.headline(found)}\n\n{report.details(found, catalogue)}")
    for reason, spans in report.unchecked(found).items():
        names = ", ".join(step_name(found.run, span) for span in spans)
        print(f"\n{report.brief(reason).capitalize()}: {names}\n  {reason}")
