import json
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest

from tests import models
from workbench.api.library import export_library
from workbench.model.errors import UserError
from workbench.model.pipeline import Call
from workbench.model.project import Input, Project

PLAIN_TVM = """
import json, sys
import numpy as np, tvm
vm = tvm.relax.VirtualMachine(tvm.runtime.load_module(sys.argv[1]), tvm.cpu())
x, w = (tvm.runtime.tensor(np.array(a, "float32")) for a in json.loads(sys.argv[2]))
print(json.dumps([vm["main"](x, w).numpy().tolist(), "workbench" in sys.modules]))
"""
LIFTED = models.MLP.replace(
    "with R.dataflow", 'R.func_attr({"num_input": 1})\n        with R.dataflow'
)


def test_a_library_runs_under_plain_tvm(jobs, planted, tmp_path):
    path = tmp_path / "modèle.so"
    result = export_library(
        jobs, planted("LegalizeOps, FoldConstant", target="native"), path
    ).result
    assert (result.status, result.library, result.check.outcome) == ("ok", str(path), "agrees")
    random = np.random.default_rng(0)
    x, w = random.normal(size=(2, 4)), random.normal(size=(4, 4))
    command = [sys.executable, "-c", PLAIN_TVM, path, json.dumps([x.tolist(), w.tolist()])]
    output, used_workbench = json.loads(subprocess.check_output(command))
    assert np.allclose(output, np.maximum(2 * x @ w, 0) * 3, atol=1e-5) and not used_workbench


@pytest.mark.parametrize("target", ["llvm", '{"kind": "llvm", "mtriple": "aarch64-linux-gnu"}'])
def test_a_miscompiled_model_is_not_written(jobs, planted, tmp_path, target):
    path = tmp_path / "model.tar"
    path.write_text("the last good one")
    result = export_library(jobs, planted("AddToSubtract", target=target), path).result
    assert (result.library, result.check.outcome) == (None, "differs")
    assert path.read_text() == "the last good one"


def test_a_model_that_is_miscompiled_only_for_ties_is_not_written(jobs, tmp_path):
    graph = "(float[32] a, float[32] b) => (bool[32] y) { y = Greater(a, b) }"
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> g {graph}')
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "ties.py").write_text(
        "import tvm\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def OrEqual(mod, ctx):\n"
        "    return tvm.script.from_source(mod.script().replace('greater', 'greater_equal'))\n"
    )

    def check(*steps):
        source, plugins = Input(str(tmp_path / "model.onnx")), (str(tmp_path / "ties.py"),)
        project = Project(source, steps, plugins=plugins)
        return export_library(jobs, project, tmp_path / "m.tar").result.check

    wrong = check(Call("ties.OrEqual"))
    assert wrong.outcome == "differs" and wrong.message.endswith("The inputs have ties.")
    assert not (tmp_path / "m.tar").exists()
    assert check().outcome == "agrees"


def test_the_check_can_be_switched_off(jobs, planted, tmp_path):
    result = export_library(jobs, planted("AddToSubtract"), tmp_path / "m.tar", check=False).result
    assert result.check.outcome == "not-checked" and (tmp_path / "m.tar").exists()


def test_a_target_that_cannot_run_here_is_written_and_said_to_be_unchecked(jobs, planted, tmp_path):
    target = '{"kind": "llvm", "mtriple": "aarch64-linux-gnu"}'
    export = export_library(jobs, planted("LegalizeOps", target=target), tmp_path / "m.tar")
    assert export.result.check.outcome == "not-checked" and "not checked" in export.headline
    assert "aarch64" in export.result.check.message and (tmp_path / "m.tar").exists()


def test_a_changed_signature_is_written_and_said_to_be_unchecked(jobs, planted, tmp_path):
    module = LIFTED.replace("R.matmul(x, w)", "R.matmul(x, R.exp(R.reshape(w, (4, 4))))", 1)
    result = export_library(jobs, planted("LiftTransformParams", module), tmp_path / "m.so").result
    assert result.check.outcome == "not-checked" and "signature" in result.check.message
    assert result.library


def test_a_failure_of_the_pipeline_or_of_the_build_is_a_result(jobs, planted, tmp_path):
    path = tmp_path / "m.tar"
    failed = export_library(jobs, planted("AlwaysRaise"), path).result
    assert (failed.status, failed.failure.pass_) == ("error", "planted.AlwaysRaise")
    unbound = export_library(jobs, planted("LegalizeOps, Obscure"), path).result
    assert unbound.status == "error" and "TVM cannot" in unbound.failure.message
    assert not path.exists() and failed.library is unbound.library is None


def test_a_name_that_tvm_would_not_load_is_refused_first(jobs, planted, tmp_path):
    with pytest.raises(UserError, match=r"End the name with \.so"):
        export_library(jobs, planted("AlwaysRaise"), tmp_path / "model.bin")
