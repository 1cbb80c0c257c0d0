"""Exports a library in the background, and says how its check went."""

from pathlib import Path

from PySide6.QtCore import QObject

from workbench.api.library import LibraryExport, export_library
from workbench.gui.state.jobs import JobRunner
from workbench.gui.state.notices import Notice
from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError

_NOTICE = "library"


class LibraryExporter(QObject):
    """The window's export of a library."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._runner = JobRunner(workspace)
        workspace.document.replaced.connect(lambda: workspace.notices.withdraw(_NOTICE))

    def start(self, path: Path) -> None:
        project = self._workspace.compiler_client.runnable()
        self._workspace.notices.withdraw(_NOTICE, "error")
        self._runner.start(
            "Exporting the library", lambda jobs: export_library(jobs, project, path), self._report
        )

    def _report(self, export: LibraryExport) -> None:
        workspace, result = self._workspace, export.result
        if export.run.failure:
            workspace.runs.add(export.run)
        if result.failure:
            message = f"{export.headline} {result.failure.message}"
            workspace.notices.error(UserError(message, detail=result.failure.log), _NOTICE)
            return
        text = f"{export.headline} {result.check.message}"
        match result.check.outcome:
            case "agrees":
                notice = Notice(text, "info")
            case "not-checked":
                notice = Notice(text, "warning")
            case "differs":
                diagnose = workspace.actions["run.diagnose"].trigger
                notice = Notice(text, "error", (("Diagnose", diagnose),))
        workspace.notices.post(_NOTICE, notice)
