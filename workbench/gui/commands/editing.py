"""Undo, the clipboard, and everything that rearranges the pipeline."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QGuiApplication

from workbench.gui.actions import Choices, Command
from workbench.gui.state import input_edits, step_edits
from workbench.gui.state.notices import Notice
from workbench.gui.state.step_edits import ContextList, named, selected
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.model import edits, renamed_steps
from workbench.model.cpu_rules import NATIVE_TARGET, generic_target_note
from workbench.model.pipeline import SequentialStep, Steps, renewed
from workbench.model.pipeline_text import format_pipeline
from workbench.model.presets import with_preset
from workbench.protocol.runs import ExpandPreset


def watch(workspace: Workspace) -> None:
    history, actions = workspace.histories, workspace.actions
    history.undoTextChanged.connect(lambda t: actions["edit.undo"].setText(f"&Undo {t}".strip()))
    history.redoTextChanged.connect(lambda t: actions["edit.redo"].setText(f"&Redo {t}".strip()))
    history.indexChanged.connect(workspace.commands_stale)
    _offer_new_names(workspace)
    workspace.document.state_changed.connect(lambda: _withdraw_native_offer(workspace))


def _offer_new_names(workspace: Workspace) -> None:
    """Offer new names for renamed plugin classes.

    A dismissed notice returns only if there is something new to offer.
    """
    offered: object = None

    def offer() -> None:
        nonlocal offered
        found = renamed_steps.new_names(workspace.project, workspace.catalogue)
        if found == offered:
            return
        offered = found
        if not found:
            workspace.notices.withdraw("renamed")
            return
        old_id, entries = next(iter(found.items()))
        offers = tuple(
            (f"Use {entry.id}", partial(step_edits.use_new_name, workspace, old_id, entry))
            for entry in entries
        )
        text = f"No plugin defines {old_id} any more. Was it renamed?"
        workspace.notices.post("renamed", Notice(text, "warning", offers))

    workspace.document.changed.connect(offer)
    workspace.compiler_client.catalogue_changed.connect(offer)


def _on_steps(name: str, text: str, place: tuple[str, int], keys: str, icon: str | None) -> Command:
    """A command on the selected steps, whose keys work while the pipeline has the focus."""
    return Command(f"steps.{name}", text, place, keys, icon, enabled=selected, local=True)


def _rearrange(workspace: Workspace, verb: str, edit: Callable[[Steps, set[str]], Steps]) -> None:
    steps = selected(workspace)
    pipeline = edit(workspace.project.pipeline, {step.uid for step in steps})
    workspace.document.edit(f"{verb} {named(steps)}", pipeline=pipeline)


@Command(
    "edit.undo",
    "&Undo",
    ("Edit", 0),
    "Ctrl+Z",
    "undo",
    enabled=lambda w: w.histories.canUndo(),
)
def undo(workspace: Workspace) -> None:
    workspace.histories.undo()


@Command(
    "edit.redo",
    "&Redo",
    ("Edit", 1),
    ("Ctrl+Shift+Z", "Ctrl+Y"),
    "redo",
    enabled=lambda w: w.histories.canRedo(),
)
def redo(workspace: Workspace) -> None:
    workspace.histories.redo()


@_on_steps("cut", "Cu&t", ("Edit", 10), "Ctrl+X", "content-cut")
def cut(workspace: Workspace) -> None:
    copy(workspace)
    remove(workspace, "Cut")


@_on_steps("copy", "&Copy", ("Edit", 11), "Ctrl+C", "content-copy")
def copy(workspace: Workspace) -> None:
    QGuiApplication.clipboard().setText(format_pipeline(selected(workspace), workspace.catalogue))


@Command("steps.paste", "&Paste", ("Edit", 12), "Ctrl+V", "content-paste", local=True)
def paste(workspace: Workspace) -> None:
    data = QGuiApplication.clipboard().mimeData()
    if input_edits.is_openable(data):
        input_edits.take(workspace, data)
    else:
        step_edits.paste(workspace, QGuiApplication.clipboard().text())


@_on_steps("duplicate", "&Duplicate", ("Edit", 13), "Ctrl+D", None)
def duplicate(workspace: Workspace) -> None:
    step_edits.insert(workspace, "Duplicate", renewed(selected(workspace)))


@_on_steps("remove", "Re&move", ("Edit", 14), "Delete", "delete-outline")
def remove(workspace: Workspace, verb: str = "Remove") -> None:
    """Remove the selected steps, and select the next one, so that the key can be pressed again."""
    parent, row = edits.place_of(workspace.project.pipeline, selected(workspace)[0].uid)
    _rearrange(workspace, verb, edits.remove)
    siblings = edits.children(workspace.project.pipeline, parent)
    heir = siblings[min(row, len(siblings) - 1)].uid if siblings else parent
    workspace.selection.set_steps([heir] if heir else [])


@Command("pipeline.add", "&Add Pass…", ("Pipeline", 0), "Ctrl+L", "magnify")
def add_pass(workspace: Workspace) -> None:
    workspace.reveal.emit("Passes")


@Command("pipeline.preset", "Load &Preset", ("Pipeline", 1), icon="playlist-star", submenu=True)
def presets(workspace: Workspace) -> Choices:
    return [
        (f"{preset.name}: {preset.doc}", partial(load_preset, workspace, preset.name))
        for preset in workspace.catalogue.presets
    ]


def load_preset(workspace: Workspace, name: str) -> None:
    """Replace the pipeline by a stock one, as it is for the present input and context."""
    compiler_client = workspace.compiler_client
    project = (
        compiler_client.runnable() if workspace.project.input else compiler_client.describable()
    )

    def take(steps: Steps) -> None:
        if workspace.project.input == project.input:
            stock = with_preset(project, name, steps).preset
            workspace.document.edit(f"Load preset {name}", pipeline=steps, preset=stock)
            workspace.selection.set_steps(())
            _offer_native_target(workspace)

    task = compiler_client.worker.submit(ExpandPreset(project, name))
    workspace.background.when(
        task, take, activity=Activity(f"Reading the preset {name}", task.stop)
    )


def _offer_native_target(workspace: Workspace) -> None:
    if note := generic_target_note(workspace.project):
        use = partial(workspace.document.edit_context, "Set target", target=NATIVE_TARGET)
        workspace.notices.post("generic-target", Notice(note, "info", (("Use native", use),)))


def _withdraw_native_offer(workspace: Workspace) -> None:
    if generic_target_note(workspace.project) is None:
        workspace.notices.withdraw("generic-target")


@_on_steps("switch", "Switch &On or Off", ("Pipeline", 10), "Space", "checkbox-marked-outline")
def switch(workspace: Workspace) -> None:
    steps = selected(workspace)
    step_edits.switch(workspace, steps, not any(step.enabled for step in steps))


@_on_steps("up", "Move &Up", ("Pipeline", 11), "Alt+Up", "arrow-up")
def move_up(workspace: Workspace) -> None:
    _rearrange(workspace, "Move", partial(edits.shift, down=False))


@_on_steps("down", "Move &Down", ("Pipeline", 12), "Alt+Down", "arrow-down")
def move_down(workspace: Workspace) -> None:
    _rearrange(workspace, "Move", partial(edits.shift, down=True))


@_on_steps("in", "Move &into Sequential Above", ("Pipeline", 13), "Alt+Right", None)
def move_in(workspace: Workspace) -> None:
    _rearrange(workspace, "Move", edits.indent)


@_on_steps("out", "Move ou&t of Sequential", ("Pipeline", 14), "Alt+Left", None)
def move_out(workspace: Workspace) -> None:
    _rearrange(workspace, "Move", edits.outdent)


@Command(
    "steps.group", "&Nest in a Sequential", ("Pipeline", 15), "Ctrl+G", "format-indent-increase"
)
def group(workspace: Workspace) -> None:
    holder, steps = SequentialStep(), selected(workspace)
    pipeline = edits.group(workspace.project.pipeline, workspace.selection.steps, holder)
    workspace.document.edit(
        f"Nest {named(steps)}" if steps else "Add Sequential", pipeline=pipeline
    )
    workspace.selection.set_steps([holder.uid])


@Command(
    "steps.ungroup",
    "Di&ssolve Sequential",
    ("Pipeline", 16),
    "Ctrl+Shift+G",
    "format-indent-decrease",
    enabled=lambda w: any(isinstance(step, SequentialStep) for step in selected(w)),
)
def ungroup(workspace: Workspace) -> None:
    freed = [c.uid for s in selected(workspace) if isinstance(s, SequentialStep) for c in s.steps]
    _rearrange(workspace, "Dissolve", edits.ungroup)
    workspace.selection.set_steps(freed)


@_on_steps("edit", "Edit Pa&rameters", ("Pipeline", 17), "Return", None)
def edit_parameters(workspace: Workspace) -> None:
    workspace.reveal.emit("Step")


def _is_listed(which: ContextList, workspace: Workspace) -> bool:
    listed = set(getattr(workspace.project.context, which))
    names = step_edits.pass_names(workspace, selected(workspace)) if listed else []
    return bool(names) and listed.issuperset(names)


def _toggle_listed(which: ContextList, workspace: Workspace) -> None:
    edit = step_edits.take_from_list if _is_listed(which, workspace) else step_edits.put_in_list
    edit(workspace, which, step_edits.pass_names(workspace, selected(workspace)))


@Command(
    "steps.disable",
    "Disa&ble in the Context",
    ("Pipeline", 18),
    enabled=selected,
    checked=partial(_is_listed, "disabled"),
)
def disable(workspace: Workspace) -> None:
    _toggle_listed("disabled", workspace)


@Command(
    "steps.require",
    "Re&quire in the Context",
    ("Pipeline", 18),
    enabled=selected,
    checked=partial(_is_listed, "required"),
)
def require(workspace: Workspace) -> None:
    _toggle_listed("required", workspace)


@Command("pipeline.focus", "Go to the Pipe&line", ("Pipeline", 19), "Ctrl+E")
def focus_pipeline(workspace: Workspace) -> None:
    workspace.reveal.emit("Sequential")
