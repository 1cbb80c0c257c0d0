"""Runs a reproducer as its reader will: in a plain Python, in a folder that holds nothing else."""

from contextlib import closing
from pathlib import Path

import psutil

from workbench.api.jobs import DEFAULT_SECONDS, JobContext, run_limits
from workbench.model.diagnosis import Kind, Reproducer
from workbench.model.errors import UserError
from workbench.model.project import Limits
from workbench.protocol.diagnosis import ReproducerScript
from workbench.runner.limits import LimitCheck
from workbench.runner.process import SupervisedProcess

_KEPT_OUTPUT = 3000


def prove(
    jobs: JobContext, script: ReproducerScript, kind: Kind, limits: Limits, folder: Path
) -> Reproducer:
    """Raises UserError unless the script fails, and for the right reason."""
    folder.mkdir()
    file = folder / "reproducer.py"
    file.write_text(script.text, encoding="utf-8")
    command = [jobs.pool.python, "-X", "utf8", file.name]
    check = LimitCheck(_backup_limits(limits)).breach
    with closing(SupervisedProcess(command, check=check, cwd=folder)) as process:
        while process.wait(0.02) is None:
            jobs.raise_if_stopped()
        status = None if process.ended_by else process.wait()
        output = process.log.read()
    # An exception is no crash, and Python ends on one with status 1.
    raised = kind == "crash" and status == 1 and "Traceback (most recent" in output
    if not status or raised or script.sign not in output:
        ending = "finds no fault" if status == 0 else "does not fail as the pipeline does"
        raise UserError(f"Run alone, the script {ending}.", detail=output[-_KEPT_OUTPUT:])
    return Reproducer(script.text, f"{output[-_KEPT_OUTPUT:].strip()}\n[exit status {status}]")


def _backup_limits(limits: Limits) -> Limits:
    """The script watches its own limits where they are the fault, so these must be wider."""
    megabytes = int(psutil.virtual_memory().total * 0.8 / 1e6)
    if limits.megabytes:
        megabytes = min(megabytes, 2 * limits.megabytes + 1000)
    return Limits((run_limits(limits).seconds or 0) + 2 * DEFAULT_SECONDS, megabytes)
