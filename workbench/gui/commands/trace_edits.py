"""Everything that changes the open trace."""

from PySide6.QtGui import QGuiApplication

from workbench.gui.actions import Command
from workbench.gui.dialogs import instructions
from workbench.gui.state.traces import editing
from workbench.gui.state.workspace import Workspace
from workbench.model.traces import kinds, spelling


def _replayed(workspace: Workspace) -> object:
    return workspace.replay_controller.replay


def _trace(workspace: Workspace) -> object:
    return workspace.trace_document.trace


def _rows(workspace: Workspace) -> tuple[int, ...]:
    return workspace.replay_controller.rows


def _sampling(workspace: Workspace, selected: bool = False) -> list[int]:
    trace = workspace.trace_document.trace
    steps = _rows(workspace) if selected else range(len(trace))
    return [step for step in steps if step < len(trace) and kinds.samples(trace[step].kind)]


@Command(
    "instructions.append", "&Append…", ("Schedule", 20), "+", "plus", enabled=_replayed, local=True
)
def append(workspace: Workspace) -> None:
    instructions.ask_for_call(workspace, len(workspace.replay_controller.sound().trace))


@Command(
    "instructions.insert",
    "&Insert After Selected…",
    ("Schedule", 21),
    "Insert",
    "table-row-plus-after",
    enabled=_replayed,
    local=True,
)
def insert(workspace: Workspace) -> None:
    instructions.ask_for_call(workspace, workspace.replay_controller.shown + 1)


@Command(
    "instructions.edit",
    "&Edit Instruction…",
    ("Schedule", 22),
    "Return",
    "pencil-outline",
    enabled=lambda w: _replayed(w) and len(_rows(w)) == 1,
    local=True,
)
def change(workspace: Workspace) -> None:
    instructions.ask_to_change(workspace, _rows(workspace)[0])


@Command(
    "instructions.remove",
    "&Remove",
    ("Schedule", 23),
    "Delete",
    "delete-outline",
    enabled=_rows,
    local=True,
)
def remove(workspace: Workspace) -> None:
    editing.remove(workspace, "Remove instructions", _rows(workspace))


@Command(
    "instructions.pop",
    "&Pop the Last",
    ("Schedule", 24),
    "Backspace",
    "backspace-outline",
    enabled=_trace,
    local=True,
)
def pop(workspace: Workspace) -> None:
    editing.remove(workspace, "Pop", [len(workspace.trace_document.trace) - 1])


@Command(
    "instructions.prune", "Remo&ve Dead Instructions", ("Schedule", 25), (), "broom", enabled=_trace
)
def prune(workspace: Workspace) -> None:
    editing.remove_dead(workspace)


@Command("instructions.copy", "Copy &Lines", ("Schedule", 26), "Ctrl+C", enabled=_rows, local=True)
def copy(workspace: Workspace) -> None:
    trace = workspace.trace_document.settled
    QGuiApplication.clipboard().setText(
        "\n".join(spelling.line(trace[n]) for n in _rows(workspace))
    )


@Command(
    "instructions.resample",
    "Re-sample T&his Decision",
    ("Schedule", 30),
    "R",
    "dice-3-outline",
    enabled=lambda w: _sampling(w, selected=True),
    local=True,
)
def resample(workspace: Workspace) -> None:
    editing.resample(workspace, _sampling(workspace, selected=True))


@Command(
    "instructions.resample-all",
    "Re-sa&mple All Decisions",
    ("Schedule", 31),
    "Shift+R",
    "dice-multiple-outline",
    enabled=_sampling,
    local=True,
)
def resample_all(workspace: Workspace) -> None:
    editing.resample(workspace)
