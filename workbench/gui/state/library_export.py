"""Exports a library in the background, and says how its check went."""

from pathlib import Path

from PySide6.QtCore import QObject

from workbench.api.library import LibraryExport, export_library
from workbench.gui.state.core import CoreState
from workbench.gui.state.jobs import JobRunner
from workbench.gui.state.notices import Notice
from workbench.model.errors import UserError

_NOTICE = "library"


class LibraryExporter(QObject):
    """The window's export of a library."""

    def __init__(self, core: CoreState) -> None:
        super().__init__(core)
        self._core = core
        self._runner = JobRunner(core)
        core.document.replaced.connect(lambda: core.notices.withdraw(_NOTICE))

    def start(self, path: Path) -> None:
        project = self._core.compiler_client.runnable()
        self._core.notices.withdraw(_NOTICE, "error")
        self._runner.start(
            "Exporting the library", lambda jobs: export_library(jobs, project, path), self._report
        )

    def _report(self, export: LibraryExport) -> None:
        core, result = self._core, export.result
        if export.run.failure:
            core.runs.add(export.run)
        if result.failure:
            message = f"{export.headline} {result.failure.message}"
            core.notices.error(UserError(message, detail=result.failure.log), _NOTICE)
            return
        text = f"{export.headline} {result.check.message}"
        match result.check.outcome:
            case "agrees":
                notice = Notice(text, "info")
            case "not-checked":
                notice = Notice(text, "warning")
            case "differs":
                diagnose = core.actions["run.diagnose"].trigger
                notice = Notice(text, "error", (("Diagnose", diagnose),))
        core.notices.post(_NOTICE, notice)
