"""A run that is written as it goes, by the very process whose passes it tells of."""

import time
from pathlib import Path
from typing import NamedTuple

from workbench.compilers.interface import explain
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Failure, Run, Status
from workbench.storage import run_file


class Ending(NamedTuple):
    """How the recorded code ended. `failure` holds unless a pass is to blame for `error`."""

    status: Status
    failure: Failure | None = None
    error: BaseException | None = None


def ending(error: BaseException | None) -> Ending:
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return Ending("ok")
    if isinstance(error, SystemExit):
        how = f"status {error.code}" if isinstance(error.code, int) else f"“{error.code}”"
        return Ending("error", Failure(None, f"The script exited with {how}."), error)
    if isinstance(error, KeyboardInterrupt):
        return Ending("cancelled", Failure(None, "The script was interrupted."), error)
    status: Status = "out-of-memory" if isinstance(error, MemoryError) else "error"
    return Ending(status, Failure(None, explain(error)), error)


class LiveFile:
    """It imports no compiler, so the file is there even if the script never gets to one."""

    def __init__(self, path: Path, command: tuple[str, ...] = (), keep_weights: bool = False):
        self.run = Run(Project(), command=command)
        self.path = path.absolute()
        self.keep_weights = keep_weights
        self._writer: run_file.Writer | None = None

    @property
    def is_open(self) -> bool:
        return self._writer is not None

    def open(self) -> None:
        """Write the file afresh with all of the run so far, which is then under way again."""
        self.run.status, self.run.failure = "running", None
        self._writer = run_file.record(self.run, self.path)

    def begin(self, versions: dict[str, str]) -> None:
        """Set the run's time 0, which is that of its first pass."""
        self.run.created, self.run.versions = time.time(), versions
        self.run.origin = time.monotonic()

    def flush(self) -> None:
        if self._writer:
            self._writer.flush()

    def close(self, status: Status, failure: Failure | None = None) -> None:
        """Passes that are still open are the ones that failed."""
        writer, self._writer = self._writer, None
        if writer is None:
            return
        self.run.interrupt(status, "")
        self.run.failure = failure
        try:
            writer.flush()
        except UserError:
            writer.mark_cut_short()
            raise
        finally:
            writer.close()
