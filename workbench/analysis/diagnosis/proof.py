"""Runs a reproducer as its reader will: in a plain Python, in a folder that holds nothing else."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from workbench.analysis.experiments.lab import GENEROUS_SECONDS, Lab, limited
from workbench.model.diagnosis import Kind, Reproducer
from workbench.model.errors import UserError
from workbench.model.project import Limits
from workbench.protocol.diagnosis import Script
from workbench.runner.process import tidy
from workbench.storage import interpreter

_KEPT_OUTPUT = 3000


def prove(lab: Lab, script: Script, kind: Kind, limits: Limits, folder: Path) -> Reproducer:
    """Raises UserError unless the script fails, and for the right reason."""
    folder.mkdir()
    file, log = folder / "reproducer.py", folder / "output"
    file.write_text(script.text, encoding="utf-8")
    with log.open("wb") as sink:
        process = psutil.Popen(
            [interpreter.current(), "-X", "utf8", file.name],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
        )
        try:
            status = _wait(lab, process, limits)
        finally:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
    output = tidy(log.read_text(encoding="utf-8", errors="replace"))
    # An exception is no crash, and Python ends on one with status 1.
    raised = kind == "crash" and status == 1 and "Traceback (most recent" in output
    if not status or raised or script.sign not in output:
        ending = "finds no fault" if status == 0 else "does not fail as the pipeline does"
        raise UserError(f"Run alone, the script {ending}.", detail=output[-_KEPT_OUTPUT:])
    return Reproducer(script.text, f"{output[-_KEPT_OUTPUT:].strip()}\n[exit status {status}]")


def _wait(lab: Lab, process: psutil.Popen, limits: Limits) -> int | None:
    """The script watches its own limits where they are the fault. These only back them up."""
    deadline = time.monotonic() + (limited(limits).seconds or 0) + 2 * GENEROUS_SECONDS
    ceiling = psutil.virtual_memory().total * 0.8
    while process.poll() is None:
        lab.check()
        with suppress(psutil.Error):
            if time.monotonic() > deadline or process.memory_info().rss > ceiling:
                return None
        time.sleep(0.02)
    return int(process.returncode)
