"""The open project: its value, its undo history, its file, and whether it may run code."""

from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from workbench.gui.state.undo import Edit, undo_stack
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.storage import project_file, recovery, trust


class Document(QObject):
    """`changed` follows every change of the project. `replaced` comes first when it is another
    project altogether. `state_changed` follows its file, its modified mark and its trust.
    """

    changed = Signal()
    replaced = Signal()
    state_changed = Signal()
    recovery_failed = Signal(UserError)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None
        self.history = undo_stack(self)
        self.history.cleanChanged.connect(self.state_changed)
        self._allowed: set[str] = set()
        self._copy = recovery.RecoveryCopy()
        self._copy_timer = QTimer(self, singleShot=True, interval=recovery.DELAY_MS)
        self._copy_timer.timeout.connect(self.write_recovery_copy)

    @property
    def modified(self) -> bool:
        return not self.history.isClean()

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
                Edit(name, partial(self.take, self.project), partial(self.take, project))
            )

    def edit_context(self, name: str, **fields: Any) -> None:
        self.edit(name, context=replace(self.project.context, **fields))

    def reset(
        self,
        project: Project,
        path: Path | None = None,
        trusted: bool = True,
        modified: bool = False,
    ) -> None:
        self.project, self.path = project, path
        self._allowed = set(trust.permissions(project)) if trusted else set()
        self.history.clear()
        if modified:
            self.history.resetClean()
        self.replaced.emit()
        self.take(project)

    def open(self, path: Path) -> None:
        project = project_file.load(path)
        self.reset(project, path.absolute(), trust.is_trusted(project, path))

    def save(self, path: Path) -> None:
        project_file.save(self.project, path)
        self.path = path.absolute()
        self.history.setClean()
        self.write_recovery_copy()
        if self.trusted:
            self.trust()
        self.state_changed.emit()

    def trust(self) -> None:
        self._allowed |= set(trust.permissions(self.project))
        if self.path:
            trust.trust(self.project, self.path)
        self.state_changed.emit()

    def take(self, project: Project) -> None:
        """Make this the project, outside the undo history."""
        self.project = project
        self._copy_timer.start()
        self.changed.emit()
        self.state_changed.emit()

    def write_recovery_copy(self) -> None:
        self._copy_timer.stop()
        if not self.modified:
            self._copy.discard()
            return
        try:
            self._copy.write(self.project, self.path, self.trusted)
        except UserError as error:
            self.recovery_failed.emit(error)

    def close(self) -> None:
        """The user has saved the work, or chosen to lose it."""
        self._copy_timer.stop()
        self._copy.discard()
