"""The exported script gives the module that the workbench does."""

import runpy
import subprocess
import sys

import onnx
import pytest
import tvm
from msgspec.structs import replace

from tests import models, plain
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.model.project import Input
from workbench.protocol.runs import ExpandPreset, WriteScript

FUSE = "EliminateCommonSubexpr, LegalizeOps, AnnotateTIROpPattern, FoldConstant, FuseOps, FuseTIR"
ODD_NAME = 'it\'s """ \n{x} \\'


@pytest.fixture
def exported(worker, tmp_path):
    def export(project):
        path = tmp_path / "exported.py"
        path.write_text(worker.submit(WriteScript(project)).result(), encoding="utf-8")
        return path

    return export


@pytest.fixture
def agrees(exported, run_of, module_of):
    def compare(project):
        run, script = run_of(project), runpy.run_path(exported(project))
        assert run.status == "ok", run.failure
        return plain.same(script["run"](script["load"]()), module_of(run))

    return compare


def test_it_runs_on_its_own(project_of, worker, exported, run_of, module_of, tmp_path):
    project = project_of(target="cuda")
    project = replace(project, pipeline=worker.submit(ExpandPreset(project, "default")).result())
    path = exported(project)
    assert "workbench" not in path.read_text()
    subprocess.run([sys.executable, "-I", path, "out.json"], cwd=tmp_path, check=True)
    result = tvm.ir.load_json((tmp_path / "out.json").read_text())
    assert plain.same(result, module_of(run_of(project)))


@pytest.mark.parametrize(
    ("pipeline", "settings"),
    [
        (FUSE, {"opt_level": 0, "disabled": ("FuseTIR",)}),
        (FUSE, {"config": {"relax.FuseOps.max_depth": 2}, "target": '{"kind": "llvm"}'}),
        (FUSE, {"instruments": ["SkipMatching('Fuse|Simplify|DeadCode')"]}),
        (FUSE, {"instruments": ["SkipAfter(2)", "Memory"], "required": ("FoldConstant",)}),
        (FUSE, {"instruments": ["SkipMatching('Elim')", "SkipAfter(1)"]}),
        ("off(LegalizeOps), EliminateCommonSubexpr(call_only=True)", {}),
        ("LegalizeOps, off(Sequential(ApplyTrace('absent.json')))", {}),
        ("LegalizeOps, off(Sequential(Sequential(required=['Absent'])))", {}),
        ("Sequential(LegalizeOps, opt_level=3), Sequential(required=['FoldConstant'])", {}),
        (f"Sequential(LegalizeOps, name={ODD_NAME!r}), off(Sequential(name={ODD_NAME!r}))", {}),
        (
            "Sequential(LegalizeOps, name='mine', required=['FoldConstant']), Normalize",
            {"instruments": ["SkipMatching('mine|sequential')"]},
        ),
        ("LegalizeOps", {"module": models.MLP + "# ''' é \\\n"}),
    ],
)
def test_settings_carry_over(pipeline, settings, project_of, agrees):
    assert agrees(project_of(pipeline, **settings))


def test_json_and_onnx_inputs(project_of, agrees, tmp_path):
    project = project_of("LegalizeOps")
    saved = models.written(tmp_path, tvm.ir.save_json(plain.parsed()), "it's.json")
    assert agrees(replace(project, input=saved))
    text = '<ir_version: 8, opset_import: ["" : 17]> g (float[n] x) => (float[n] y) { y = Relu(x) }'
    onnx.save(onnx.parser.parse_model(text), tmp_path / "m.onnx")
    assert agrees(replace(project, input=Input(str(tmp_path / "m.onnx"), {"x": (3,)})))


def test_a_name_from_a_project_file_is_not_written_out_as_a_call(project_of, exported):
    step = Call("relax.transform.FuseOps", {"fuse_opt_level": "sys.exit(1)"})
    with pytest.raises(UserError, match=r"sys\.exit is not a value"):
        exported(replace(project_of(), pipeline=(step,)))
