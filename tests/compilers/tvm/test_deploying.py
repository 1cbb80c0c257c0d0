"""The Building ability, called directly, against `tvm.compile` and plain TVM's loader."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tvm
from tvm import relax

from tests import models
from tests.compilers.tvm.test_building import CUDA, ON_CPU, ON_GPU, RESHAPES
from workbench.compilers.abilities.building import Building
from workbench.compilers.tvm import contexts
from workbench.compilers.tvm.compiler import Tvm
from workbench.model.errors import UserError
from workbench.model.pipeline import Call, SequentialStep
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Context, Project

INPUTS = Path(__file__).parents[2] / "data" / "builds"
ADRENO, TEXTURE = "qcom/adreno-opencl", "qcom/adreno-opencl-texture"
RISC_V = '{"kind": "llvm", "mtriple": "riscv64-linux-gnu", "mabi": "lp64"}'


@pytest.fixture(scope="module")
def compiler():
    return Tvm()


@pytest.fixture
def building(compiler):
    return compiler.ability(Building)


def parsed(text):
    return tvm.script.from_source((INPUTS / text).read_text() if text.endswith(".py") else text)


def after(compiler, module, steps, context):
    with contexts.target_of(context), contexts.pass_context(context):
        for step in steps:
            module = compiler.build(step, context).native(module.clone())
    return module


def listing(executable):
    """Every function's code, and the bytecode, apart from what differs between TVM's own builds."""
    texts, pending = [], [executable.mod]
    while pending:
        part = pending.pop()
        pending.extend(part.imports)
        if part.kind == "relax.VMExecutable":
            texts.append(part["as_text"]())
        else:
            code = re.sub(r"[!#]\d+|\.str\.\d+", "", part.inspect_source(""))
            found = re.findall(r"^(\w.*\) .*\{$)([\s\S]*?^})", code, re.M)
            assert found
            texts += (head if "shape_func" in head else head + body for head, body in found)
    return sorted(texts)


def reference(text, context):
    with contexts.pass_context(context):
        return listing(tvm.compile(parsed(text), contexts.target_of(context)))


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("build-target-attr.py", "llvm"),
        ("build-parallel-loop.py", "llvm"),
        ("build-reshape-only.py", "llvm"),
        ("build-reshape-only.py", "native"),
        ("build-call-tir-cuda.py", CUDA),
        ("build-adreno.py", ADRENO),
        ("build-adreno.py", TEXTURE),
        ("build-adreno.py", "c"),
    ],
)
def test_an_input_gives_what_tvm_compile_gives(building, name, target):
    module, context = parsed(name), Context(target)
    artifact = building.build(module, Project(context=context))
    assert listing(artifact.executable) == reference(name, context)
    tvm.ir.assert_structural_equal(module, parsed(name))
    assert all(code.text for code in building.code(artifact))


@pytest.mark.parametrize(
    ("text", "preset", "target"),
    [
        (RESHAPES, "build", "llvm"),
        (RESHAPES, "default", CUDA),
        (ON_CPU, "tir", "llvm"),
        (ON_GPU, "tir", CUDA),
        ("build-adreno.py", "default", TEXTURE),
        ("build-adreno.py", "default", "c"),
    ],
    ids=["relax", "relax-cuda", "tir", "tir-cuda", "texture", "c"],
)
def test_every_prefix_of_a_preset_gives_the_same_code(compiler, building, text, preset, target):
    module, context = parsed(text), Context(target)
    steps, expected = compiler.preset(preset, module, context), reference(text, context)
    for count, step in enumerate(steps, 1):
        module, before = after(compiler, module, [step], context), module
        if compiler.equal(before, module) and count < len(steps):
            continue
        artifact = building.build(module, Project(pipeline=steps[:count], context=context))
        assert listing(artifact.executable) == expected, (count, step.label)


def test_every_prefix_of_the_default_preset_for_a_cpu_keeps_its_fusion(compiler, building):
    module, context = parsed(models.MLP), Context()
    pipeline = relax.get_default_pipeline(tvm.target.Target("llvm"))
    fused = listing(tvm.compile(module, "llvm", relax_pipeline=pipeline))
    steps = compiler.preset("default", module, context)
    fusion = [step.label for step in steps].index("FuseTIR") + 1
    for count, step in enumerate(steps, 1):
        module = after(compiler, module, [step], context)
        expected = fused if count >= fusion else listing(tvm.compile(module, "llvm"))
        built = building.build(module, Project(pipeline=steps[:count])).executable
        assert listing(built) == expected, step.label


CALLS_A_PRIVATE_FUNCTION = """
@I.ir_module
class Module:
    @T.prim_func(private=True, s_tir=True)
    def fill(data: T.handle("float32")):
        B = T.decl_buffer((4,), "float32", data=data)
        for i in range(4):
            B[i] = T.float32(1)

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "float32")):
        Module.fill(A.data)
"""


def test_a_private_function_is_lowered_with_its_caller(compiler, building):
    module, context = parsed(CALLS_A_PRIVATE_FUNCTION), Context()
    steps = compiler.preset("tir", module, context)
    expected = reference(CALLS_A_PRIVATE_FUNCTION, context)
    for count in (0, 1, 20, len(steps) - 3, len(steps) - 2, len(steps)):
        stage = after(compiler, module, steps[:count], context)
        for known in (steps[:count], ()):
            assert listing(building.build(stage, Project(pipeline=known)).executable) == expected


def test_external_modules_are_linked_in(building):
    external = tvm.runtime._ffi_api.CSourceModuleCreate(
        "int mine() { return 1; }", "c", ["mine"], []
    )
    module = parsed(RESHAPES).with_attr("external_mods", [external])
    artifact, expected = building.build(module, Project()), tvm.compile(module, "llvm")
    kinds = [[part.kind for part in built.mod.imports] for built in (artifact.executable, expected)]
    assert kinds[0] == kinds[1]
    assert any("int mine()" in code.text for code in building.code(artifact))


def test_the_build_steps_code_is_generated_once(compiler, building):
    context = Context()
    with contexts.target_of(context):
        lowered = building.build_step(Project()).native(parsed(RESHAPES))
    first, second = (building.artifact_of(compiler.clone(lowered), context) for _ in range(2))
    assert first.executable is second.executable
    assert listing(first.executable) == reference(RESHAPES, context)


def test_relax_is_finished_after_some_of_the_tir_passes(compiler, building):
    context, module = Context(), parsed(RESHAPES)
    legalize = Call("relax.transform.LegalizeOps")
    steps = (legalize, *compiler.preset("tir", None, context)[:25])
    result = after(compiler, module, steps, context)
    artifact = building.build(result, Project(pipeline=(SequentialStep(steps=steps),)))
    x = np.arange(12, dtype="float32").reshape(3, 4) / 12
    got = relax.VirtualMachine(artifact.executable, tvm.cpu())["main"](tvm.runtime.tensor(x))
    np.testing.assert_allclose(got.numpy(), np.exp(2 * x).reshape(3, 2, 2), rtol=1e-6)


def test_the_passes_that_ran_are_reported(compiler, building):
    context = Context(disabled=("tirx.UnrollLoop",))
    steps = parse_pipeline("LegalizeOps", compiler.describe())
    module = parsed(models.MLP)
    whole = building.build(module, Project(context=context)).passes
    rest = building.build(after(compiler, module, steps, context), Project(None, steps, context))
    assert rest.passes == whole[whole.index("relax.transform.LegalizeOps") + 1 :]
    assert {"tirx.transform.MakePackedAPI", "tirx.transform.LowerIntrin"} < set(rest.passes)
    assert "tirx.transform.UnrollLoop" not in whole


LOAD = """
import sys, numpy as np, tvm
vm = tvm.relax.VirtualMachine(tvm.runtime.load_module(sys.argv[1]), tvm.cpu())
print(vm["main"](tvm.runtime.tensor(np.ones(2, "float32"))).numpy().tolist())
"""
WITH_WEIGHTS = """
@R.function
def main(x: R.Tensor((2,), "float32")):
    return R.add(x, R.const([1.5, 2.5], "float32"))
"""


@pytest.fixture
def artifact(building):
    return building.build(tvm.IRModule({"main": parsed(WITH_WEIGHTS)}), Project())


def test_plain_tvm_runs_the_library(building, artifact, tmp_path):
    path = tmp_path / "modèle one.so"
    building.export(artifact, path)
    assert list(tmp_path.iterdir()) == [path]
    printed = subprocess.check_output([sys.executable, "-c", LOAD, path], text=True)
    assert printed.strip() == "[2.5, 3.5]"


@pytest.mark.parametrize(
    ("variables", "name", "message"),
    [
        ({"PATH": ""}, "old.so", "needs a C.. compiler.*apt install g"),
        ({"CXX": "no-such-compiler"}, "old.so", "'no-such-compiler', which is not a program"),
        ({"CXX": "false"}, "old.so", "cannot export old.so"),
        ({}, "old.bin", "End the name with .so"),
    ],
)
def test_a_failed_export_keeps_the_old_file(
    building, artifact, tmp_path, monkeypatch, variables, name, message
):
    path = tmp_path / name
    path.write_text("old")
    for variable in ("CXX", "CC"):
        monkeypatch.delenv(variable, raising=False)
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=message):
        building.export(artifact, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_code_for_another_architecture_is_exported_as_an_archive(building, tmp_path):
    artifact = building.build(parsed(ON_CPU), Project(context=Context(RISC_V)))
    with pytest.raises(UserError, match=r"cannot link code for riscv64.*lib\.tar"):
        building.export(artifact, tmp_path / "lib.so")
    building.export(artifact, tmp_path / "lib.tar")
    assert b"lib0.o" in subprocess.check_output(["tar", "tf", tmp_path / "lib.tar"])


def test_what_this_machine_can_run(building):
    for target in ("llvm", "native", "c"):
        assert building.why_not_runnable(Context(target)) is None
    assert "riscv64" in building.why_not_runnable(Context(RISC_V))
    assert (building.why_not_runnable(Context(CUDA)) is None) == tvm.cuda().exist
