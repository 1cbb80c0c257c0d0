"""A stock pipeline follows the target and the input in the window."""

import pytest

from tests import models
from workbench.gui.commands.editing import load_preset
from workbench.model.pipeline import Call, anonymous
from workbench.model.project import Context, Project
from workbench.protocol.runs import ExpandPreset


@pytest.fixture
def document(workspace, settle, tmp_path):
    workspace.document.reset(Project(models.written(tmp_path)))
    load_preset(workspace, "default")
    settle()
    return workspace.document


@pytest.fixture
def for_cuda(worker):
    request = ExpandPreset(Project(context=Context("cuda")), "default")
    return anonymous(worker.submit(request).result())


@pytest.mark.parametrize("recorded", [True, False])
def test_the_target_and_its_pipeline_are_one_undo_step(
    workspace, document, settle, for_cuda, recorded
):
    if not recorded:
        document.edit("As in format 1", preset=None)
    before = document.project
    document.edit_context("Set target", target="cuda")
    workspace.runs.start()
    settle()
    assert anonymous(workspace.selection.run.project.pipeline) == for_cuda
    assert workspace.selection.run.project == document.project
    document.history.undo()
    settle()
    assert document.project == before
    document.history.redo()
    settle()
    assert anonymous(document.project.pipeline) == for_cuda
    assert "preset" not in workspace.notices.standing


def test_an_edited_pipeline_is_offered_the_merge(workspace, document, settle, for_cuda):
    mine = Call("relax.transform.Normalize")
    document.edit("Add", pipeline=(edited := (mine, *document.project.pipeline)))
    document.edit_context("Set target", target="cuda")
    settle()
    notice = workspace.notices.standing["preset"]
    assert document.project.pipeline == edited and "made for the target llvm" in notice.text
    notice.offers[0][1]()
    settle()
    assert anonymous(document.project.pipeline) == (*anonymous((mine,)), *for_cuda)
    assert "preset" not in workspace.notices.standing
    document.history.undo()
    settle()
    assert document.project.pipeline == edited and "preset" in workspace.notices.standing


def test_a_run_waits_for_the_preset_of_a_new_input(workspace, document, settle, tmp_path):
    kernel = '@T.prim_func\ndef main(A: T.Buffer((4,), "int32")):\n    A[0] = 1\n'
    document.edit("Change input", input=models.written(tmp_path, kernel, "kernel.py"))
    workspace.runs.start()
    settle()
    assert workspace.selection.run.project.pipeline[0].id == "tirx.transform.BindTarget"
