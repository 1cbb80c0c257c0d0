"""Who is blamed for a wrong result, and what is never counted as right."""

import numpy as np
import pytest
from msgspec.structs import replace

from tests import faults, models
from tests.faults import relax_module
from workbench.analysis.diagnosis import report
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.model.diagnosis import NOT_INDEPENDENT
from workbench.model.errors import UserError
from workbench.model.project import Project
from workbench.storage import places, project_file

X = 'x: R.Tensor((3, 4), "float32")'


def reasons(found):
    return {span.label: reason for span, reason in found.not_checked}


def mlp_arrays(folder, **changes):
    random = np.random.default_rng(1)
    x, w = random.normal(size=(2, 4)), random.normal(size=(4, 4))
    np.savez(
        folder / "données.npz", **{"x": x, "w": w, "y": 3 * np.maximum(2 * x @ w, 0)} | changes
    )
    return str(folder / "données.npz")


def test_a_wrong_pass_is_bisected_for_among_those_that_changed_something(locate):
    found = locate(
        "Normalize, EliminateCommonSubexpr, LegalizeOps, AnnotateTIROpPattern, "
        "Sequential(FoldConstant, SkewSums, FuseOps), FuseTIR, Normalize, ToNonDataflow"
    )
    assert (found.kind, found.culprit.id) == ("wrong-result", "planted.SkewSums")
    assert found.run.step_path(found.culprit) == (4, 1)
    assert found.builds <= 2 + 3
    assert reasons(found) == {"LegalizeOps": NOT_INDEPENDENT}


@pytest.mark.parametrize(
    ("culprit", "words"),
    [("Flatten", "shape [8], not [2, 4]"), ("Widen", "dtype float64"), ("Drift", "values")],
)
def test_shapes_dtypes_and_small_errors_count(locate, culprit, words):
    found = locate(culprit)
    assert (found.kind, found.culprit.label) == ("wrong-result", culprit)
    assert words in found.message


def test_the_user_can_loosen_the_tolerance(locate):
    assert locate("Drift", rtol=0.01).kind == "none"


def test_a_wrong_result_comes_before_a_later_failure(locate):
    assert locate("Drift, AlwaysRaise").culprit.label == "Drift"
    assert locate("FoldConstant, AlwaysRaise, Drift").culprit.label == "AlwaysRaise"


@pytest.mark.parametrize("arms", [("R.tanh(x)", "R.exp(x)"), ("R.exp(x)", "R.tanh(x)")])
def test_both_arms_of_a_condition_are_run(locate, arms):
    lines = ("if c:", f"    y = {arms[0]}", "else:", f"    y = {arms[1]}", "return y")
    assert locate("TanhToErf", relax_module(f'c: R.Tensor((), "bool"), {X}', *lines)).culprit


def test_nan_on_both_sides_is_no_fault_and_nothing_but_nan_is_no_check(locate):
    assert locate("Mark", relax_module(X, "return R.log(x)")).kind == "none"
    found = locate("Mark", relax_module(X, "return R.log(R.negative(R.exp(x)))"))
    assert found.kind == "inconclusive" and "only NaN" in reasons(found)["Mark"]


def test_a_signature_that_changed_on_purpose_is_not_checked(locate):
    module = relax_module(
        f'{X}, w: R.Tensor((4, 3), "float32")',
        'R.func_attr({"num_input": 1})',
        "with R.dataflow():",
        "    y = R.add(x, R.permute_dims(w))",
        "    R.output(y)",
        "return y",
    )
    found = locate("Mark, LiftTransformParams", module)
    assert (found.kind, found.culprit) == ("inconclusive", None)
    assert list(reasons(found)) == ["LiftTransformParams"]
    assert "signature changed" in reasons(found)["LiftTransformParams"]
    assert locate("AddToSubtract, LiftTransformParams", module).culprit.label == "AddToSubtract"


def test_no_pass_is_blamed_across_a_stage_that_cannot_be_built(locate):
    found = locate("FoldConstant, Obscure, Reveal")
    assert (found.kind, found.culprit) == ("wrong-result", None)
    assert [span.label for span in found.suspects] == ["Obscure", "Reveal"]
    assert "cannot be built" in reasons(found)["Obscure"]
    unbuildable = locate("FoldConstant, Obscure")
    assert (unbuildable.kind, unbuildable.stage) == ("error", "codegen")


def test_an_input_that_cannot_be_run_is_inconclusive(locate):
    call = 'R.call_pure_packed("no.such.function", x, ty_args=R.Tensor((3, 4), "float32"))'
    found = locate("Mark", relax_module(X, f"return {call}"))
    assert found.kind == "inconclusive" and "no.such.function" in found.message


def test_a_function_that_cannot_be_called_keeps_the_verdict_open(locate):
    other = "    @R.function\n    def other(state: R.Any):\n        return state\n"
    found = locate("Mark", relax_module(X, "return R.exp(x)", others=other))
    assert found.kind == "inconclusive" and "state" in found.message


def test_an_ill_formed_input_is_the_one_at_fault(jobs, tmp_path):
    import tvm
    from tvm import relax

    stray = relax.Var("stray", relax.TensorType((2,), "float32"))
    text = tvm.ir.save_json(tvm.IRModule({"main": relax.Function([], stray)}))
    found = Diagnoser(jobs, Project(models.written(tmp_path, text, "bad.json"))).locate()
    assert (found.kind, found.culprit) == ("bad-input", None)
    assert "stray" in found.message


def test_expected_outputs_check_the_passes_that_building_shares(locate, tmp_path):
    found = locate("LegalizeOps", arrays=mlp_arrays(tmp_path))
    assert (found.kind, found.not_checked) == ("none", [])
    assert locate("LegalizeOps", arrays=mlp_arrays(tmp_path, y=np.ones((2, 4)))).kind == "bad-input"


def test_a_wrong_legalization_is_blamed_with_or_without_expected_outputs(
    planted, diagnose, tmp_path
):
    pipeline, plugins = "FoldConstant, LegalizeOps, AnnotateTIROpPattern", (faults.HAZARDS,)
    for arrays in (None, mlp_arrays(tmp_path)):
        found = diagnose(planted(pipeline, plugins=plugins, arrays=arrays), not arrays)
        assert (found.kind, found.culprit.label) == ("wrong-result", "LegalizeOps")
        assert "without plugins" in found.message
        assert arrays or found.reproducer, found.notes


def test_an_input_that_needs_a_plugin_is_checked_with_it_and_says_so(locate, tmp_path):
    (tmp_path / "copying.py").write_text(
        "import tvm\ntvm.register_global_func('my.copy', lambda x: x, override=True)\n"
    )
    call = 'R.call_pure_packed("my.copy", x, ty_args=R.Tensor((3, 4), "float32"))'
    module = relax_module(X, f"y = {call}", "return R.tanh(y)")
    plugins = (faults.PLANTED, str(tmp_path / "copying.py"))
    found = locate("Mark", module, plugins)
    assert found.kind == "none" and "built with them" in report.headline(found)
    assert locate("TanhToErf", module, plugins).culprit.label == "TanhToErf"


def test_no_fault_needs_an_independent_check_and_names_what_had_none(locate):
    assert locate("LegalizeOps").kind == locate("").kind == "inconclusive"
    headline = report.headline(locate("FoldConstant, LegalizeOps"))
    assert headline == "No fault was found. LegalizeOps was not independently checked."


def test_a_crash_that_does_not_come_back_is_inconclusive(locate, tmp_path):
    (tmp_path / "flaky.py").write_text(
        "import os, pathlib, tvm\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def Once(mod, context):\n"
        "    seen = pathlib.Path(__file__).with_suffix('.seen')\n"
        "    if not seen.exists():\n"
        "        seen.touch()\n"
        "        os.abort()\n"
        "    return mod\n"
    )
    found = locate("Once", plugins=(str(tmp_path / "flaky.py"),))
    assert (found.kind, found.culprit) == ("inconclusive", None)
    assert "Once (step 1) crashed once" in found.message


def test_the_users_own_value_at_a_threshold_is_compared(locate, tmp_path):
    (tmp_path / "strict.py").write_text(
        "from tvm import relax\n"
        "@relax.expr_functor.mutator\n"
        "class _Strict(relax.PyExprMutator):\n"
        "    def visit_call_(self, call):\n"
        "        return relax.op.greater(*call.args)\n"
        "@relax.transform.function_pass(opt_level=0)\n"
        "def Strict(function, mod, context):\n"
        "    return _Strict().visit_expr(function)\n"
    )
    np.savez(tmp_path / "in.npz", x=np.arange(12).reshape(3, 4) / 4)
    module = relax_module(X, 'return R.greater_equal(x, R.const(1.0, "float32"))')
    found = locate(
        "Strict", module, (str(tmp_path / "strict.py"),), arrays=str(tmp_path / "in.npz")
    )
    assert found.kind == "wrong-result" and "at [1, 0]" in found.message


def test_fast_math_raises_no_false_alarm(locate):
    lines = (
        "y = R.multiply(x, R.const(5.0, 'float32'))",
        "return (R.erf(y), R.exp(y), R.nn.softmax(y))",
    )
    found = locate("FastMathTransform", relax_module('x: R.Tensor((500,), "float32")', *lines))
    assert (found.kind, found.builds) == ("none", 3), found.message


def test_inputs_that_do_not_suit_are_refused(locate, tmp_path):
    with pytest.raises(UserError, match=r"x has the shape \[5\]"):
        locate("Mark", arrays=mlp_arrays(tmp_path, x=np.ones(5)))
    with pytest.raises(UserError, match="symbolic size n"):
        locate("Mark", sizes={"n": 3})


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8"])
def test_other_dtypes_are_checked(locate, dtype):
    module = relax_module(f'x: R.Tensor((3, 4), "{dtype}")', "return R.add(R.multiply(x, x), x)")
    assert locate("LegalizeOps, AnnotateTIROpPattern", module).kind == "none"
    assert locate("AddToSubtract", module).kind == "wrong-result"


def test_a_wrong_pass_is_found_in_a_gpu_kernel_without_a_gpu(planted, jobs):

    example = project_file.load(places.resources() / "examples/cuda-kernel/cuda-kernel.pwb")
    wrong, steps = planted("SkewSums"), example.pipeline
    project = replace(
        example, plugins=wrong.plugins, pipeline=(*steps[:-8], *wrong.pipeline, *steps[-8:])
    )
    assert Diagnoser(jobs, project).locate().culprit.label == "SkewSums"
