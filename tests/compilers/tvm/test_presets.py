import pytest
import tvm
from msgspec.structs import replace
from tvm import relax, tirx

from tests import models, plain
from workbench.model.errors import UserError
from workbench.model.pipeline import anonymous
from workbench.model.pipeline_text import format_pipeline, parse_pipeline
from workbench.protocol.runs import ExpandPreset

KERNEL = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((64, 4), "float32"), B: T.Buffer((64, 4), "float32")):
        for i in LOOP:
            for j in T.vectorized(4):
                with T.sblock("B"):
                    vi, vj = T.axis.remap("SS", [i, j])
                    B[vi, vj] = A[vi, vj] * T.float32(2)
"""
KERNELS = {
    "llvm": KERNEL.replace("LOOP", "range(64)"),
    "cuda": KERNEL.replace("LOOP", 'T.thread_binding(64, thread="threadIdx.x")'),
}


def stock(name, target):
    if name == "tir":
        host = target if target.kind.name == "llvm" else tvm.target.Target("llvm")
        bind = tirx.transform.BindTarget(target.with_host(host))
        return [bind, tirx.get_default_tir_pipeline(target)[0]]
    if name == "default":
        return [relax.get_default_pipeline(target)]
    return [relax.get_pipeline({"zero": "zero", "build": "default_build"}[name])]


@pytest.fixture
def expanded(worker):
    def expand(project, name):
        return replace(project, pipeline=worker.submit(ExpandPreset(project, name)).result())

    return expand


@pytest.mark.parametrize("target", ["llvm", "cuda"])
@pytest.mark.parametrize("name", ["default", "zero", "build", "tir"])
def test_a_preset_gives_tvms_own_result(
    name, target, project_of, expanded, run_of, module_of, catalogue
):
    text = KERNELS[target] if name == "tir" else models.MLP
    project = expanded(project_of(module=text, target=target), name)
    run = run_of(project)
    assert run.status == "ok", run.failure
    expected = plain.applied(*stock(name, tvm.target.Target(target)), text=text, target=target)
    assert plain.same(module_of(run), expected)
    assert not plain.same(expected, plain.parsed(text))

    again = parse_pipeline(format_pipeline(project.pipeline, catalogue), catalogue)
    assert anonymous(again) == anonymous(project.pipeline)


def test_lowering_follows_the_config(project_of, expanded, run_of, module_of):
    config = {"tirx.disable_vectorize": True}
    text, passes = KERNELS["llvm"], stock("tir", tvm.target.Target("llvm"))
    result = module_of(run_of(expanded(project_of(module=text, config=config), "tir")))
    assert plain.same(result, plain.applied(*passes, text=text, config=config))
    assert not plain.same(result, plain.applied(*passes, text=text))


def test_the_default_for_a_module_without_relax_is_tir(project_of, expanded):
    project = project_of(module=KERNELS["llvm"])
    default, tir = (anonymous(expanded(project, name).pipeline) for name in ("default", "tir"))
    assert default == tir


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("quick", "llvm", "Choose from default, zero"),
        ("default", "qcom/adreno-opencl-clml", "no default pipeline"),
    ],
)
def test_a_preset_that_does_not_exist(name, target, message, project_of, expanded):
    with pytest.raises(UserError, match=message):
        expanded(project_of(target=target), name)
