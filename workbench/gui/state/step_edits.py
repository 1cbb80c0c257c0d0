"""Edits of the pipeline that several panels and commands make, with their undo names."""

from collections.abc import Sequence
from typing import Literal

from PySide6.QtCore import QMimeData

from workbench.gui.state.workspace import Workspace
from workbench.model import edits, renamed_steps, wording
from workbench.model.catalogue import SEQUENTIAL, CatalogueEntry, label_of
from workbench.model.edits import InsertionPoint
from workbench.model.gating import info_of
from workbench.model.pipeline import Call, SequentialStep, Steps, find
from workbench.model.pipeline_text import missing_arguments, new_call, parse_pipeline

PASSES_MIME = "application/x-workbench-passes"
"""What a drag from the catalogue carries: ids, one a line."""
STEPS_MIME = "application/x-workbench-steps"
"""What a drag from the pipeline carries: uids, one a line."""

ContextList = Literal["disabled", "required"]


def selected(workspace: Workspace) -> Steps:
    return edits.outermost(workspace.project.pipeline, workspace.selection.steps)


def named(steps: Steps) -> str:
    return steps[0].label if len(steps) == 1 else wording.plural(len(steps), "step")


def insertion_place(workspace: Workspace) -> InsertionPoint:
    """After the selected step, or in it if it is an empty Sequential; otherwise at the end."""
    pipeline = workspace.project.pipeline
    step = find(pipeline, workspace.selection.step)
    if step is None:
        return InsertionPoint(None, len(pipeline))
    if isinstance(step, SequentialStep) and not step.steps:
        return InsertionPoint(step.uid, 0)
    parent, row = edits.place_of(pipeline, step.uid)
    return InsertionPoint(parent, row + 1)


def insert(
    workspace: Workspace, verb: str, steps: Steps, place: InsertionPoint | None = None
) -> None:
    """Insert new steps, and select them."""
    if steps:
        pipeline = edits.insert(
            workspace.project.pipeline, place or insertion_place(workspace), steps
        )
        workspace.document.edit(f"{verb} {named(steps)}", pipeline=pipeline)
        workspace.selection.set_steps([step.uid for step in steps])


def add_passes(
    workspace: Workspace, ids: Sequence[str], place: InsertionPoint | None = None
) -> None:
    find_pass = workspace.catalogue.find_pass
    steps = tuple(SequentialStep() if i == SEQUENTIAL else new_call(find_pass(i)) for i in ids)
    insert(workspace, "Add", steps, place)
    last = steps[-1] if steps else None
    if isinstance(last, Call) and missing_arguments(last, find_pass(last.id)):
        workspace.reveal_without_focus.emit("Step")


def paste(workspace: Workspace, text: str, place: InsertionPoint | None = None) -> None:
    insert(workspace, "Paste", parse_pipeline(text, workspace.catalogue), place)


def switch(workspace: Workspace, steps: Steps, enabled: bool) -> None:
    pipeline = edits.switch(workspace.project.pipeline, [step.uid for step in steps], enabled)
    name = f"Switch {'on' if enabled else 'off'} {named(steps)}"
    workspace.document.edit(name, pipeline=pipeline)


def pass_names(workspace: Workspace, steps: Steps) -> list[str]:
    """The names of these steps in the disabled and required lists."""
    name_of_id: dict[str, str] = {}
    for step in steps:
        key = step.uid if isinstance(step, SequentialStep) else step.id
        if key not in name_of_id:
            name_of_id[key] = info_of(step, workspace.catalogue).name
    return list(dict.fromkeys(name_of_id.values()))


def holds_passes(data: QMimeData) -> bool:
    return data.hasFormat(PASSES_MIME) or data.hasFormat(STEPS_MIME)


def dragged_names(workspace: Workspace, data: QMimeData) -> list[str]:
    """The pass names of what is dragged from the catalogue or from the pipeline."""
    ids, uids = (data.data(kind).toStdString().split() for kind in (PASSES_MIME, STEPS_MIME))
    entries = filter(None, map(workspace.catalogue.entry, ids))
    steps = edits.outermost(workspace.project.pipeline, uids)
    return [*(entry.name for entry in entries), *pass_names(workspace, steps)]


def put_in_list(workspace: Workspace, which: ContextList, names: Sequence[str]) -> None:
    """Put names in one list and remove them from the other, since a pass that is in both is not
    run.
    """
    if not names:
        return
    context, other = workspace.project.context, "required" if which == "disabled" else "disabled"
    lists = {
        which: tuple(dict.fromkeys([*getattr(context, which), *names])),
        other: tuple(name for name in getattr(context, other) if name not in names),
    }
    workspace.document.edit_context(f"Add {_listed(names)} to {which}", **lists)


def take_from_list(workspace: Workspace, which: ContextList, names: Sequence[str]) -> None:
    kept = tuple(name for name in getattr(workspace.project.context, which) if name not in names)
    workspace.document.edit_context(f"Remove {_listed(names)} from {which}", **{which: kept})


def use_new_name(workspace: Workspace, old_id: str, entry: CatalogueEntry) -> None:
    project = renamed_steps.renamed(workspace.project, old_id, entry)
    workspace.document.edit(
        f"Replace {label_of(old_id)} with {entry.label}",
        pipeline=project.pipeline,
        instruments=project.instruments,
    )


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else wording.plural(len(names), "pass")
