import sys

import pytest
from msgspec.structs import replace

from tests import plain
from workbench import cpu
from workbench.compilers.tvm.compiler import Tvm
from workbench.model.errors import UserError
from workbench.model.pipeline import anonymous
from workbench.model.pipeline_text import format_pipeline, parse_pipeline
from workbench.protocol.runs import ExpandPreset

NETWORK = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((5, 16), "float32"), w: R.Tensor((16, 24), "float32")):
        with R.dataflow():
            y = R.nn.softmax(R.nn.relu(R.matmul(x, w)))
            R.output(y)
        return y
"""
KERNEL = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((64, 16), "float32"), B: T.Buffer((64, 16), "float32")):
        for i, j in T.grid(64, 16):
            with T.sblock("B"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = A[vi, vj] * T.float32(2)
"""


@pytest.fixture
def fast(worker, project_of):
    def make(module=NETWORK, **context):
        project = project_of(module=module, **context)
        return replace(project, pipeline=worker.submit(ExpandPreset(project, "fast")).result())

    return make


def direct(target="llvm"):
    return cpu.pipeline(target)(plain.parsed(NETWORK))


def test_the_preset_gives_what_the_pipeline_gives(fast, run_of, module_of, catalogue):
    project = fast(target='{"kind": "llvm", "mcpu": "haswell"}', threads=1)
    expected = direct({"kind": "llvm", "mcpu": "haswell", "num-cores": 1})
    assert plain.same(module_of(run_of(project)), expected)
    assert not plain.same(expected, direct())
    again = parse_pipeline(format_pipeline(project.pipeline, catalogue), catalogue)
    assert anonymous(again) == anonymous(project.pipeline)


def test_a_rule_can_be_switched_off(fast, run_of, module_of):
    def rules(project):
        functions = module_of(run_of(project)).functions.values()
        return {function.attrs.get(cpu.RULE_ATTRIBUTE) for function in functions}

    assert rules(fast()) - rules(fast(disabled=("ApplyMatmulRule",))) == {"Matmul"}


def test_a_module_of_kernels_is_only_scheduled(fast, run_of, module_of):
    project = fast(KERNEL)
    assert not any(step.id.startswith("relax.") for step in project.pipeline)
    assert module_of(run_of(project))["main"].attrs[cpu.RULE_ATTRIBUTE] == "Elementwise"


def test_a_gpu_is_refused(fast):
    with pytest.raises(UserError, match="for CPUs with LLVM, and the target is cuda"):
        fast(target="cuda")


def test_a_short_name_still_means_tvms_rule(catalogue):
    assert catalogue.find_value("Matmul") == "gpu.Matmul"
    assert catalogue.find_value("cpu.Matmul") == "workbench.cpu.Matmul"


def test_an_exported_script_needs_no_workbench(fast, monkeypatch):
    project, expected = fast(), direct()
    text = Tvm().script(project, plain.parsed(NETWORK))
    for name in [name for name in sys.modules if name.partition(".")[0] == "workbench"]:
        monkeypatch.setitem(sys.modules, name, None)
    script = {"__name__": "script"}
    exec(text, script)
    assert plain.same(script["run"](plain.parsed(NETWORK)), expected)
