import runpy
import sys

import pytest
import tvm
from msgspec.structs import replace

from tests import plain
from tests.compilers.tvm.test_deploying import after, listing
from workbench import cpu
from workbench.api.step_tests import step_test
from workbench.compilers.abilities.building import Building
from workbench.compilers.abilities.scheduling import Scheduling
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.compiler import Tvm
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, SequentialStep, anonymous, walk
from workbench.model.pipeline_text import format_pipeline, parse_pipeline
from workbench.model.project import Context, Project
from workbench.model.traces.replay import ReplaySpec
from workbench.protocol.runs import ExpandPreset
from workbench.storage import trace_file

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


def test_an_exported_test_of_the_rules_passes(fast, jobs, tmp_path):
    project = fast(KERNEL)
    file = tmp_path / "exported.py"
    file.write_text(step_test(jobs, jobs.run(project), project.pipeline[0].uid).text, "utf-8")
    test = runpy.run_path(str(file))
    (check,) = (function for name, function in test.items() if name.startswith("test_"))
    check()


def calls_of(steps):
    return [step for _, step in walk(steps) if not isinstance(step, SequentialStep)]


def test_the_build_has_the_code_of_tvm_compile():
    compiler, context = Tvm(), Context("native")
    steps, target = compiler.preset("fast", None, context), contexts.target_of(context)
    module = after(compiler, plain.parsed(NETWORK), calls_of(steps), context)
    artifact = compiler.ability(Building).build(module, Project(pipeline=steps, context=context))
    expected = tvm.compile(plain.parsed(NETWORK), target, relax_pipeline=cpu.pipeline(target))
    assert listing(artifact.executable) == listing(expected)


EVERY_RULE = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor((1, 3, 9, 9), "float32"), k: R.Tensor((8, 3, 3, 3), "float32"),
             w: R.Tensor((8, 19), "float32")):
        with R.dataflow():
            y = R.nn.max_pool2d(R.nn.conv2d(x, k, padding=(1, 1)), (3, 3))
            z = R.nn.softmax(R.matmul(R.reshape(y, (49, 8)), w))
            R.output(z)
        return z
"""


def test_each_rules_trace_survives_a_file_and_gives_the_rules_kernel():
    compiler, context = Tvm(), Context("native", threads=2)
    steps = compiler.preset("fast", None, context)
    steps = steps[: [step.label for step in steps].index("ApplyCPURules")]
    module = after(compiler, plain.parsed(EVERY_RULE), steps, context)
    result = after(compiler, module, [Call("ApplyCPURules")], context)
    scheduling, seen = compiler.ability(Scheduling), set()
    for var, function in result.functions.items():
        if rule := function.attrs.get(cpu.RULE_ATTRIBUTE):
            functions, trace = scheduling.rule_schedule(module, var.name_hint, rule, context)
            trace = trace_file.decode(trace_file.encode(trace), "the trace").trace
            replayed = scheduling.scheduled(ReplaySpec(functions, trace), None)[var.name_hint]
            assert plain.same(replayed.body, function.body), rule
            seen.add(rule)
    assert seen == {rule.__name__ for rule in cpu.RULES}


def test_a_tvm_that_cannot_import_the_passes_still_works(monkeypatch):
    Tvm()
    monkeypatch.delattr("workbench.compilers.tvm.fast_cpu")
    monkeypatch.setitem(sys.modules, "workbench.compilers.tvm.fast_cpu", None)
    compiler = Tvm()
    assert "fast" not in [preset.name for preset in compiler.describe().presets]
    assert compiler.preset("default", None, Context())
