"""A project from elsewhere runs no kernel and writes no file until it is trusted."""

from pathlib import Path

import pytest
import tvm
from msgspec.structs import replace

from tests import models
from workbench.gui.commands.projects import open_file
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.model.project import Input, Project
from workbench.model.traces.measurement import MeasureConfig
from workbench.storage import project_file

MAKES_A_FOLDER = """
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def kernel(a: T.Buffer((1,), "int32"), b: T.Buffer((1,), "int32")):
        b[0] = T.call_extern("int32", "mkdir", {folder!r}, 493)

    @R.function
    def main():
        with R.dataflow():
            y = R.call_tir(Module.kernel, (R.const([1], "int32"),), out_ty=R.Tensor((1,), "int32"))
            R.output(y)
        return y
"""


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


@pytest.fixture
def received(tmp_path, marker):
    module = tvm.script.from_source(MAKES_A_FOLDER.format(folder=str(marker)))
    (tmp_path / "model.json").write_text(tvm.ir.save_json(module))
    return Project(Input(str(tmp_path / "model.json")), (Call("relax.transform.FoldConstant"),))


def test_no_route_runs_the_kernels_of_a_json_module(workspace, received, marker, tmp_path, settle):
    project_file.save(received, tmp_path / "p.pwb")
    workspace.actions["run.on-edit"].trigger()
    open_file(workspace, tmp_path / "p.pwb")
    workspace.pass_trials.switch(True)
    workspace.document.edit_context("Set opt_level", opt_level=3)
    for action in ("run.start", "run.diagnose", "run.console"):
        workspace.actions[action].trigger()
    with pytest.raises(UserError, match="not trusted"):
        workspace.measure_controller.start(MeasureConfig())
    settle()
    assert "trusted project" in workspace.pass_trials.status
    workspace.pass_trials.switch(False)
    assert not marker.exists() and "model.json" in workspace.notices.standing["trust"].text
    workspace.document.trust()
    workspace.runs.start()
    settle()
    assert marker.exists()


def test_restored_settings_need_trust_and_a_file_that_the_user_opens_does_not(
    workspace, received, tmp_path, settle
):
    workspace.document.restore("Restore settings", received)
    assert not workspace.document.trusted
    workspace.document.history.setClean()
    open_file(workspace, tmp_path / "model.json")
    settle()
    assert workspace.project.input == received.input and workspace.document.trusted


def test_another_input_does_not_allow_a_projects_dump(workspace, received, tmp_path, settle):
    dump = Call("instrument.DumpIR", {"directory": repr(str(tmp_path / "dumps"))})
    document = workspace.document
    document.reset(replace(received, instruments=(dump,)), trusted=False)
    document.edit("Change input", input=models.written(tmp_path))
    workspace.actions["run.start"].trigger()
    settle()
    assert not (tmp_path / "dumps").exists() and "dumps" in workspace.notices.standing["trust"].text
    document.edit("Remove DumpIR", instruments=())
    assert document.trusted


def test_editing_a_builder_module_does_not_make_it_trusted(workspace, settle):
    project = project_file.load(Path(__file__).parents[2] / "data" / "project-blueprint-v1.pwb")
    workspace.document.reset(project, trusted=False)
    root = project.input.blueprint
    workspace.document.edit("Delete", input=Input(blueprint=replace(root, children=())))
    settle()
    assert workspace.project.input != project.input and not workspace.document.trusted
