"""Edits of the pipeline that several panels and commands make, with their undo names."""

from collections.abc import Sequence

from workbench.gui.state.workspace import Workspace
from workbench.model import edits, wording
from workbench.model.edits import InsertionPoint
from workbench.model.pipeline import SequentialStep, Steps, find
from workbench.model.pipeline_text import new_call, parse_pipeline

PASSES_MIME = "application/x-workbench-passes"
"""What a drag from the catalogue carries: ids, one a line."""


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
    steps = tuple(new_call(workspace.catalogue.find_pass(entry_id)) for entry_id in ids)
    insert(workspace, "Add", steps, place)


def paste(workspace: Workspace, text: str, place: InsertionPoint | None = None) -> None:
    insert(workspace, "Paste", parse_pipeline(text, workspace.catalogue), place)


def switch(workspace: Workspace, steps: Steps, enabled: bool) -> None:
    pipeline = edits.switch(workspace.project.pipeline, [step.uid for step in steps], enabled)
    name = f"Switch {'on' if enabled else 'off'} {named(steps)}"
    workspace.document.edit(name, pipeline=pipeline)
