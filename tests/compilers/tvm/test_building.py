"""A build from any stage must give the code that tvm.compile gives from the start."""

import re

import pytest
import tvm
from tvm import relax

from tests import models
from workbench.model.building import with_build
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Context, Limits, Project
from workbench.protocol.building import GenerateCode
from workbench.protocol.runs import ExpandPreset, RunRef

CUDA = '{"kind": "cuda", "arch": "sm_80"}'

RESHAPES = """
@I.ir_module
class Module:
    @R.function
    def main(x: R.Tensor(("n", 4), "float32")):
        n = T.int64()
        with R.dataflow():
            out = R.exp(R.reshape(R.add(x, x), (n, 2, 2)))
            R.output(out)
        return out
"""

KERNEL = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((64, 8), "DTYPE"), B: T.Buffer((64,), "DTYPE")):
        for i in LOOP:
            for k in range(8):
                with T.sblock("sum"):
                    vi, vk = T.axis.remap("SR", [i, k])
                    with T.init():
                        B[vi] = T.DTYPE(0)
                    B[vi] = B[vi] + A[vi, vk]
"""
ON_CPU = KERNEL.replace("LOOP", "range(64)").replace("DTYPE", "float32")
IN_BFLOAT = KERNEL.replace("LOOP", "range(64)").replace("DTYPE", "bfloat16")
ON_GPU = ON_CPU.replace("range(64)", 'T.thread_binding(64, thread="threadIdx.x")')


@pytest.fixture
def build(engine, worker):
    def built(source, steps=(), target="llvm"):
        project = with_build(Project(source, steps, Context(target)))
        run = engine.run(project, reuse=True).finished.result()
        assert run.status == "ok", run.failure
        codes = worker.submit(GenerateCode(RunRef.of(run), run.final)).result()
        return run, {code.title: code.text for code in codes}

    return built


@pytest.fixture
def preset(worker):
    def steps(source, name, target="llvm"):
        return worker.submit(ExpandPreset(Project(source, (), Context(target)), name)).result()

    return steps


def added(run):
    """The names of the passes that the build ran on the user's module."""
    return [span.name for span in run.spans if span.step == "build" and span.role == "inner"]


def compiled(text, target="llvm", **options):
    native = tvm.target.Target({"kind": "cuda", "arch": "sm_80"} if target == CUDA else target)
    module = tvm.script.from_source(text)
    built = tvm.compile(module, native, **options).mod
    host = built.imports[0] if built.kind == "relax.VMExecutable" else built
    return host.imports[0].inspect_source("cuda") if target == CUDA else host.inspect_source("ll")


def functions(code):
    """Their order follows a hash map's, and the numbers of metadata follow that order.

    The body of `shape_func` is left out: TVM's own builds differ in it now and then.
    """
    code = re.sub(r"[!#]\d+", "", code)
    found = re.findall(r"^((?:define|extern \"C\").*\{$)([\s\S]*?^})", code, re.M)
    return sorted(head if "@shape_func_compute_" in head else head + body for head, body in found)


@pytest.mark.parametrize("text", [models.MLP, RESHAPES], ids=["static", "symbolic"])
def test_relax_from_every_stage_gives_tvms_code_and_repeats_no_lowering(
    build, preset, tmp_path, text
):
    source = models.written(tmp_path, text)
    steps, expected = preset(source, "build"), functions(compiled(text))
    assert expected
    for count in range(len(steps) + 1):
        run, codes = build(source, steps[:count])
        assert functions(codes["LLVM IR"]) == expected, count
        changed = {s.name for s in run.spans if s.step != "build" and s.outcome == "changed"}
        assert not changed & set(added(run)), count
    assert added(run)[0] == "lower TIR" and {"VMCodeGen", "generate code"} < set(added(run))
    assert "@main:" in codes["VM bytecode"]
    assert "__tvm_ffi_" in codes["Assembly"] and "define " not in codes["Assembly"]


@pytest.mark.parametrize(
    ("text", "target"), [(IN_BFLOAT, "llvm"), (ON_GPU, CUDA)], ids=["llvm", "cuda"]
)
def test_tir_is_taken_up_at_the_very_pass(build, preset, tmp_path, text, target):
    source = models.written(tmp_path, text)
    steps, expected = preset(source, "tir", target), functions(compiled(text, target))
    packing = [step.label for step in steps].index("MakePackedAPI")
    whole = added(build(source, (), target)[0])
    for count in (1, 6, 19, packing - 1, packing, packing + 1, len(steps)):
        run, codes = build(source, steps[:count], target)
        assert functions(next(iter(codes.values()))) == expected != [], count
        assert len(added(run)) <= len(whole) - count
    assert added(run)[0] == "finalize" and "tirx.LowerTVMBuiltin" in added(run)


@pytest.mark.parametrize(
    ("text", "target"), [(ON_CPU, "llvm"), (ON_GPU, CUDA)], ids=["llvm", "cuda"]
)
@pytest.mark.parametrize("last", ["LowerOpaqueBlock", "SplitHostDevice", "MakePackedAPI"])
def test_an_input_that_is_already_lowered(build, preset, engine, tmp_path, text, target, last):
    source = models.written(tmp_path, text)
    steps = preset(source, "tir", target)
    steps = steps[: [step.label for step in steps].index(last) + 1]
    run = engine.run(Project(source, steps, Context(target))).finished.result()
    engine.save_module(run, run.final, tmp_path / "lowered.json").result()
    lowered = models.written(tmp_path, (tmp_path / "lowered.json").read_text(), "lowered.json")
    run, codes = build(lowered, (), target)
    assert ("tirx.MakePackedAPI" in added(run)) == (last != "MakePackedAPI")
    assert functions(next(iter(codes.values()))) == functions(compiled(text, target))


def test_a_fused_model_keeps_its_kernels(build, preset, tmp_path):
    source = models.written(tmp_path)
    pipeline = relax.get_default_pipeline(tvm.target.Target("llvm"))
    code = build(source, preset(source, "default"))[1]["LLVM IR"]
    assert "fused_" in code
    assert functions(code) == functions(compiled(models.MLP, relax_pipeline=pipeline))


def test_cuda_source_needs_no_gpu_and_kernels_get_their_schedule(build, preset, tmp_path):
    source = models.written(tmp_path)
    expected = functions(compiled(models.MLP, CUDA))
    for steps in ((), preset(source, "zero", CUDA), preset(source, "default", CUDA)):
        run, codes = build(source, steps, CUDA)
        assert list(codes) == ["CUDA", "LLVM IR", "Assembly", "VM bytecode"]
        assert functions(codes["CUDA"]) == expected != []
    assert "ApplyDefaultSchedule" not in added(run)


def test_relax_and_tir_lowered_in_one_pipeline(build, preset, tmp_path):
    source = models.written(tmp_path)
    run, codes = build(source, preset(source, "build") + preset(source, "tir"))
    assert added(run)[0] == "finalize"
    assert functions(codes["LLVM IR"]) == functions(compiled(models.MLP))


@pytest.mark.parametrize(
    ("text", "status", "name"),
    [
        (models.MLP.replace("R.add(a, b)", "R.ewise_fma(a, b, b)"), "error", "VMCodeGen"),
        (models.HANGS[0], "out-of-memory", "tirx.UnrollLoop"),
    ],
    ids=["raises", "dies"],
)
def test_a_failure_names_the_pass_that_the_build_added(engine, tmp_path, text, status, name):
    project = Project(models.written(tmp_path, text), limits=Limits(megabytes=900))
    run = engine.run(with_build(project)).finished.result()
    assert (run.status, run.culprit().label) == (status, "Build")
    assert run.spans[run.failure.span].name == name


def test_a_failure_of_the_code_generator_is_that_of_its_bar(engine, tmp_path):
    run = engine.run(with_build(Project(models.written(tmp_path, ON_GPU)))).finished.result()
    assert (run.status, run.spans[run.failure.span].name) == ("error", "generate code")


@pytest.mark.parametrize(
    ("text", "target"), [(ON_CPU, "llvm"), (ON_GPU, CUDA), (ON_CPU, CUDA), (ON_CPU, "c")]
)
def test_code_knows_where_its_functions_are(engine, worker, tmp_path, text, target):
    project = Project(models.written(tmp_path, text.replace("main", "total")), (), Context(target))
    run = engine.run(with_build(project)).finished.result()
    for code in worker.submit(GenerateCode(RunRef.of(run), run.final)).result():
        line = code.text.split("\n")[code.definitions["total"] - 1]
        assert "total" in line and not line.endswith(";")
        assert ("runs on the host" in code.warning) == ((text, target) == (ON_CPU, CUDA))


def test_a_result_without_kernels_has_only_bytecode(build, catalogue, tmp_path):
    text = '@R.function\ndef main(x: R.Tensor((2,), "float32")):\n    return x'
    codes = build(models.written(tmp_path, text), parse_pipeline("Normalize", catalogue))[1]
    assert list(codes) == ["VM bytecode"] and "ret" in codes["VM bytecode"]


def test_the_code_of_an_earlier_build_is_its_own(build, worker, engine, tmp_path):
    first, codes = build(models.written(tmp_path, ON_CPU))
    build(models.written(tmp_path, ON_CPU.replace("main", "other"), "other.py"))
    again = worker.submit(GenerateCode(RunRef.of(first), first.final)).result()
    assert functions(again[0].text) == functions(codes["LLVM IR"])
