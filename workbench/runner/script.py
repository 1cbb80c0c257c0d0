"""Starts a user's script under the recorder."""

import sys
from pathlib import Path
from typing import NamedTuple

from workbench.model.errors import UserError
from workbench.storage import files, run_file

MAX_SCRIPT_BYTES = 1_000_000_000


class Script(NamedTuple):
    """`path` is spelled as the script is to find it in `sys.argv`."""

    path: str
    arguments: tuple[str, ...]
    output: Path
    keep_weights: bool = False

    def command(self) -> list[str]:
        """Refuses a script that is not there, and an output that cannot be written."""
        files.check_size(Path(self.path), MAX_SCRIPT_BYTES)
        if self.output.resolve() == Path(self.path).resolve():
            raise UserError("Give the run file a name of its own, and not that of the script.")
        run_file.check_replaceable(self.output)
        weights = "keep-weights" if self.keep_weights else "no-weights"
        recorder = [sys.executable, "-P", "-m", "workbench.worker.record"]
        return [*recorder, str(self.output.absolute()), weights, self.path, *self.arguments]
