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
from workbench.model.diagnosis import FAULTS, Diagnosis, Reproducer
from workbench.model.scripts import DATA_SUFFIX
from workbench.model.wording import step_name

_MAX_SHOWN_LINES = 60
_STATUS = {"none": 0, "inconclusive": INCONCLUSIVE, "bad-input": USAGE}


@takes_project
def command(
    options: CheckedProjectOptions,
    reproducer: Annotated[
        Path | None, typer.Option(help="Write a stand-alone script that shows the fault.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Write a pytest file that passes once the fault is fixed.")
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
    cure: Annotated[
        bool,
        typer.Option(
            "--cure", help="Look for a pass that lets the failing step succeed when it runs first."
        ),
    ] = False,
    reduce: Annotated[
        bool, typer.Option(help="Reduce the pipeline and the module to a minimal case.")
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Find the earliest pass that fails, leaves ill-formed IR or changes the result."""
    own = DiagnoseOptions(
        reproducer=reproducer,
        test=test,
        report=bug_report,
        include_private=private,
        reduce=reduce,
        cure=cure,
    )
    own.check()
    options.check_outputs(own.outputs)
    shown = ""

    def show_verdict(located: Diagnosis) -> None:
        """Print the verdict at once, since reduction may take minutes."""
        nonlocal shown
        if not reduce or located.kind not in FAULTS:
            return
        if as_json:
            notice(report.headline(located))
        else:
            shown = f"{report.headline(located)}\n\n{located.message}\n"
            print(shown, end="", flush=True)

    with command_jobs() as jobs:
        resolved = options.resolve(jobs, must_import=False)
        found = diagnose(jobs, resolved, own, show_verdict)
    if as_json:
        print_json(diagnose_result(found, resolved.catalogue))
    else:
        _print(found, resolved.catalogue, shown)
    _say_written(reproducer, found.reproducer)
    _say_written(test, found.test)
    raise typer.Exit(_STATUS.get(found.kind, FAILED))


def _say_written(path: Path | None, script: Reproducer | None) -> None:
    if path and script:
        beside = "" if script.data is None else f" and {path.with_suffix(DATA_SUFFIX)}"
        notice(f"Wrote {path}{beside}. It was run once, and fails as the pipeline does.")
    elif path:
        notice(f"{path} was not written: no script was found that reproduces a fault.")


def _print(found: Diagnosis, catalogue: Catalogue, shown: str) -> None:
    """Print the diagnosis, leaving out `shown`, which was printed before reduction."""
    text = f"{report.headline(found)}\n\n{report.details(found, catalogue)}\n"
    print(text.removeprefix(shown), end="")
    if title := report.reduction_title(found):
        text = found.reduced_text or ""
        print(f"\n{title}" + (f"\n\n{text}" if 0 < text.count("\n") < _MAX_SHOWN_LINES else ""))
    for reason, spans in report.unchecked(found).items():
        names = ", ".join(step_name(found.run, span) for span in spans)
        print(f"\n{report.brief(reason).capitalize()}: {names}\n  {reason}")
