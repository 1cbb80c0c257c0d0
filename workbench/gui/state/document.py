"""The open project: its value, its undo history, its file, and whether it may run code."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QObject

from workbench.gui.state.file_document import FileDocument
from workbench.gui.state.undo import UndoStep
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.storage import project_file, recovery, trust


class TypedText(NamedTuple):
    """The text that is being typed.

    `read` gives the project with it, and `commit` makes it an edit. If `read` raises UserError,
    the text is no value yet, and the recovery copy keeps `description` beside the project.
    """

    read: Callable[[], Project]
    commit: Callable[[], None]
    description: str = ""


class Document(FileDocument[recovery.UnsavedProject]):
    """The open project. `replaced` comes before `changed`, and `state_changed` follows trust."""

    kind = "project"
    suffix = project_file.SUFFIX
    unsaved_type = recovery.UnsavedProject

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = Project()
        self._allowed: set[str] = set()
        self._typed: TypedText | None = None

    @property
    def modified(self) -> bool:
        return super().modified or self._typed is not None

    @property
    def trusted(self) -> bool:
        return self._allowed.issuperset(trust.permissions(self.project))

    @property
    def title(self) -> str:
        source = self.project.input
        named = self.path or (Path(source.path) if source and source.path else None)
        return named.stem if named else "Untitled"

    def edit(self, name: str, **fields: Any) -> None:
        """Replace fields of the project, as one undo step called `name`.

        An input or a plugin that an edit brings in was picked by the user, and so may run.
        Editing the Builder module or the steps of a project that is not trusted allows nothing.
        """
        edited = replace(self.project, **fields)
        if self.trusted:
            self._allowed.update(trust.permissions(edited))
        else:
            old, new = self.project.input, edited.input
            rebuilt = old and old.blueprint and new and new.blueprint
            picked = trust.code_of(replace(edited, input=None) if rebuilt else edited)
            self._allowed |= set(picked) - set(trust.code_of(self.project))
        self.restore(name, edited)

    def restore(self, name: str, project: Project) -> None:
        """Put in another project's settings, as one undo step.

        Its input, plugins and files were not picked by the user, so they need trust.
        """
        if project != self.project:
            self.history.push(
                UndoStep(name, partial(self.take, self.project), partial(self.take, project))
            )

    def edit_context(self, name: str, **fields: Any) -> None:
        self.edit(name, context=replace(self.project.context, **fields))

    def set_typed(self, typed: TypedText | None) -> None:
        """Text counts as unsaved, and is in the recovery copy, before it becomes an edit."""
        was_modified, self._typed = self.modified, typed
        self._schedule_recovery_copy()
        if self.modified != was_modified:
            self.state_changed.emit()

    def finish_typing(self) -> None:
        if self._typed:
            self._typed.commit()

    def reset(
        self,
        project: Project,
        path: Path | None = None,
        trusted: bool = True,
        modified: bool = False,
    ) -> None:
        self.project, self._typed = project, None
        self._set_file(path)
        self._allowed = set(trust.permissions(project)) if trusted else set()
        self.history.clear()
        if modified:
            self.history.resetClean()
        self.replaced.emit()
        self.take(project)

    def open(self, path: Path) -> None:
        """The project that is open already is reloaded, and keeps its undo history and its runs."""
        if self.is_stored_at(path):
            self.reload()
        else:
            project = project_file.load(path)
            self.reset(project, path, trust.is_trusted(project, path))

    def save(self, path: Path, overwrite: bool = False) -> None:
        super().save(path, overwrite)
        if self.trusted:
            self.trust()

    def trust(self) -> None:
        self._allowed |= set(trust.permissions(self.project))
        if self.path:
            with suppress(OSError):  # The window has warned that its state cannot be written.
                trust.trust(self.project, self.path)
        self.state_changed.emit()

    def take(self, project: Project) -> None:
        """Make this the project, outside the undo history."""
        self.project = project
        self.changed.emit()
        self.state_changed.emit()

    def _write(self, path: Path) -> None:
        project_file.save(self.project, path)

    def _read_again(self, path: Path) -> None:
        project = project_file.load(path)
        if trust.is_trusted(project, path):
            self._allowed.update(trust.permissions(project))
        # Steps get new uids whenever they are read, which the encoding leaves out.
        if project_file.encode(project) != project_file.encode(self.project):
            self.restore("Reload from disk", project)

    def _unsaved(self) -> recovery.UnsavedProject:
        project, unfinished = self.project, ""
        if self._typed:
            try:
                project = self._typed.read()
            except UserError:
                unfinished = self._typed.description
        return recovery.UnsavedProject(
            project=project,
            path=str(self.path) if self.path else None,
            digest=self._digest,
            trusted=self.trusted,
            unfinished=unfinished,
        )

    def _take_unsaved(self, work: recovery.UnsavedProject) -> None:
        path = Path(work.path) if work.path else None
        self.reset(work.project, path, trusted=work.trusted, modified=True)
