"""A run file that is written during the run, by the process that runs the passes."""

import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from workbench.compilers.interface import explain
from workbench.model import redaction
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.model.run import Failure, Run, Status
from workbench.model.script_arguments import ScriptArguments
from workbench.storage import run_file


class RecordingOutcome(NamedTuple):
    """The way that recorded code ended. `failure` holds unless a pass is to blame for `error`."""

    status: Status
    failure: Failure | None = None
    error: BaseException | None = None


def ending(error: BaseException | None) -> RecordingOutcome:
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return RecordingOutcome("ok")
    if isinstance(error, SystemExit):
        how = f"status {error.code}" if isinstance(error.code, int) else f"“{error.code}”"
        return RecordingOutcome("error", Failure(None, f"The script exited with {how}."), error)
    if isinstance(error, KeyboardInterrupt):
        return RecordingOutcome("cancelled", Failure(None, "The script was interrupted."), error)
    status: Status = "out-of-memory" if isinstance(error, MemoryError) else "error"
    return RecordingOutcome(status, Failure(None, explain(error)), error)


class LiveRunFile:
    """A run file that is written while its passes run.

    It imports no compiler, so the file is there even if the script never gets to one.
    """

    def __init__(self, path: Path, command: tuple[str, ...] = (), keep_weights: bool = False):
        self.run = Run(Project(), command=tuple(map(redaction.file_name, command[:1])))
        self.arguments = ScriptArguments(command[1:])
        self.path = path.absolute()
        self.keep_weights = keep_weights
        self._writer: run_file.RunFileWriter | None = None

    @property
    def is_open(self) -> bool:
        return self._writer is not None

    def cleaned(self, message: str) -> str:
        """A message as the file may hold it: without the script's arguments, or printed arrays."""
        message = self.arguments.hide_in_message(message)
        return message if self.keep_weights else redaction.without_arrays(message)

    def may_hold(self, expression: str) -> bool:
        """Whether the file may hold this argument of a pass."""
        is_data = not self.keep_weights and redaction.holds_array(expression)
        return not (is_data or self.arguments.appear_in(expression))

    def open(self) -> None:
        """Rewrite the file with the whole run so far, and mark the run as running again."""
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
        """End the run. Passes that are still open are marked as failed."""
        writer, self._writer = self._writer, None
        if writer is None:
            return
        self.run.interrupt(status, "")
        self.run.failure = failure and replace(
            failure,
            message=self.cleaned(failure.message),
            traceback=self.cleaned(failure.traceback),
        )
        try:
            writer.flush()
        except UserError:
            writer.mark_cut_short()
            raise
        finally:
            writer.close()
