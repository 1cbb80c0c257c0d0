"""`workbench diagnose`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.analysis.diagnosis import report
from workbench.analysis.diagnosis.bug_report import private_report, public_evidence, public_report
from workbench.analysis.diagnosis.procedure import Procedure
from workbench.analysis.experiments.advice import CURABLE, cures
from workbench.analysis.experiments.lab import Lab
from workbench.cli.checks import Inputs, Seed, Sizes, Tolerance, with_checks
from workbench.cli.project_options import ProjectOptions, takes_project
from workbench.cli.terminal import (
    FAILED,
    INCONCLUSIVE,
    USAGE,
    JsonFlag,
    notice,
    print_json,
    progress,
)
from workbench.model.catalogue import Catalogue
from workbench.model.diagnosis import FAULTS, Diagnosis
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, walk
from workbench.model.wording import step_name
from workbench.runner.worker import Worker
from workbench.storage import files
from workbench.storage.outputs import Outputs, check_outputs

_STATUS = {"none": 0, "inconclusive": INCONCLUSIVE, "bad-input": USAGE}


@takes_project
def command(
    options: ProjectOptions,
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
    inputs: Inputs = None,
    rtol: Tolerance = None,
    atol: Tolerance = None,
    seed: Seed = None,
    size: Sizes = None,
    cure: Annotated[bool, typer.Option("--cure", help="Look for a missing earlier pass.")] = False,
    reduce: Annotated[bool, typer.Option(help="Shrink the pipeline and the module.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Find the earliest pass that fails, leaves ill-formed IR or changes the result."""
    outputs: Outputs = [(reproducer, "other"), (bug_report, "other")]
    check_outputs(outputs)
    if not reduce and reproducer:
        raise UserError("A reproducer is made by reducing: leave out --no-reduce.")
    if private and not bug_report:
        raise UserError("--include-private applies to a bug report: add --report OUT.md.")
    with Worker() as worker, progress() as show:
        project, catalogue = options.resolve(worker, show)
        project = with_checks(project, inputs, size, rtol=rtol, atol=atol, seed=seed)
        options.check_outputs(outputs, project, worker)
        lab = Lab(worker, show)
        procedure = Procedure(lab, project)
        found = procedure.locate()
        evidence = None
        try:
            if reduce:
                found = procedure.reduce(found, reproducer=bool(reproducer or bug_report))
            if cure and found.culprit and found.kind in CURABLE:
                found.cures = [call.id for call in cures(lab, found.run, found.culprit)]
            if bug_report and found.kind in FAULTS and not private:
                evidence = public_evidence(lab, found)
        except KeyboardInterrupt:
            lab.stop()
            found.notes.append("The diagnosis was stopped early. This is what it had found.")
    if reproducer and found.reproducer:
        files.write_text(reproducer, found.reproducer.text)
    if bug_report and found.kind in FAULTS:
        if private:
            files.write_text(bug_report, private_report(found, catalogue))
        else:
            files.write_text(bug_report, public_report(found, catalogue, evidence))
    if as_json:
        print_json(_document(found, catalogue))
    else:
        _print(found, catalogue)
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


def _document(found: Diagnosis, catalogue: Catalogue) -> dict[str, object]:
    run, culprit = found.run, found.culprit
    steps = walk(found.minimal.pipeline if found.minimal else ())
    return {
        "kind": found.kind,
        "culprit": culprit and culprit.id,
        "step": culprit and run.step_path(culprit),
        "minimal": [step.id for _, step in steps if isinstance(step, Call)],
        "minimal_pipeline": report.minimal_text(found, catalogue),
        "not_checked": [
            {"step": run.step_path(span), "pass": span.id, "reason": reason}
            for span, reason in found.not_checked
        ],
        "message": f"{report.headline(found)} {found.message}",
        "suspects": [{"step": run.step_path(span), "pass": span.id} for span in found.suspects],
        "place": found.place and found.place._asdict(),
        "dropped_functions": found.dropped,
        "cures": found.cures,
        "builds": found.builds,
        "notes": found.notes,
    }
