"""What a failure says: its traceback, its function and rule, its log, and its cure."""

import sysconfig

import pytest
from msgspec.structs import replace

from workbench.analysis.public_run import PublicRun
from workbench.api.advice import without_failing_rules
from workbench.api.options import Options, resolve
from workbench.api.running import failure_result
from workbench.model import edits, wording
from workbench.model.building import FINALIZE_DEVICE, with_build
from workbench.model.project import Input
from workbench.storage import run_file

MEAN = """
@I.ir_module
class Loss:
    @R.function
    def main(errors: R.Tensor((7,), "float32")):
        return R.mean(errors, axis=[0])
"""
ONE_UNBOUND = "@I.ir_module\nclass Kernels:" + "".join(
    f"""
    @T.prim_func(s_tir=True)
    def {name}(x: T.Buffer((4,), "float32")):
        {body}
"""
    for name, body in {"a": "T.evaluate(0)", "b": "x[0] = x[1]", "c": "T.evaluate(1)"}.items()
)
PLUGIN = """
import tvm

@tvm.transform.module_pass(opt_level=0)
def Chatty(mod, ctx):
    print("earlier output", flush=True)
    return mod

@tvm.tirx.transform.prim_func_pass(opt_level=0)
def Picky(func, mod, ctx):
    print("looking", flush=True)
    assert func.attrs["global_symbol"] != "b"
    return func
"""


@pytest.fixture
def run_of(jobs):
    def run(text, **options):
        return jobs.run(resolve(jobs, Input(text=text), Options(**options), print).project)

    return run


def test_a_dlight_failure_has_its_frames_function_rule_and_cure(run_of, jobs, tmp_path):
    run = run_of(MEAN, target="cuda")
    failure = failure_result(run)
    assert (failure.function, failure.rule) == ("mean", "Reduction")
    assert "reduction.py" in failure.traceback and "reduction.cc" in failure.traceback
    assert "execution.py" not in failure.traceback
    assert "The DLight rule Reduction failed on the function mean." in wording.failure_details(
        run.failure
    )

    run_file.save(run, tmp_path / "failed.pwbrun")
    assert run_file.load(tmp_path / "failed.pwbrun").failure == run.failure
    assert sysconfig.get_path("purelib") not in repr(PublicRun(run).run.failure)

    cure = without_failing_rules(jobs, run)
    assert cure.rules == ("Reduction",) and "GeneralReduction" in str(cure.step.arguments)
    cured = replace(run.project, pipeline=edits.update(run.project.pipeline, cure.step))
    assert jobs.run(cured).status == "ok"


def test_a_rule_that_fails_inside_the_build_is_cured_too(run_of, jobs):
    project = run_of(MEAN, target="cuda", pipeline="LegalizeOps").project
    run = jobs.run(with_build(project))
    assert run.failure.rule == "Reduction"
    cure = without_failing_rules(jobs, run)
    cured = replace(project, pipeline=cure.applied_to(project.pipeline))
    labels = [step.label for step in cured.pipeline]
    assert (labels.count("LegalizeOps"), labels[-1]) == (1, "ApplyDefaultSchedule")
    built = jobs.run(with_build(cured))
    assert any(span.name == FINALIZE_DEVICE for span in built.spans), built.failure


def test_the_function_that_a_cpp_pass_fails_on_is_found(run_of):
    run = run_of(ONE_UNBOUND, pipeline="BindTarget(target), VerifyMemory", target="cuda")
    assert (run.failure.function, run.failure.rule) == ("b", None)
    assert "verify_memory.cc" in run.failure.traceback


def test_a_python_pass_gives_its_function_and_only_its_own_log(run_of, tmp_path):
    (tmp_path / "picky.py").write_text(PLUGIN)
    plugins = (str(tmp_path / "picky.py"),)
    failure = failure_result(run_of(ONE_UNBOUND, pipeline="Chatty, Picky", plugins=plugins))
    assert failure.function == "b"
    assert "looking" in failure.log and "earlier output" not in failure.log
