"""What the engine takes for granted of TVM. After an upgrade, a failure here shows what moved."""

import subprocess
import sys
import threading

import pytest
import tvm
from tvm import relax, s_tir, tirx
from tvm.ir.transform import PassContext, Sequential

from tests import models, plain
from tests.plain import python_pass

R = relax.transform
KERNEL = """
@I.ir_module
class Module:
    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((8,), "float32")):
        for i in range(8):
            with T.sblock("A"):
                vi = T.axis.spatial(8, i)
                A[vi] = T.float32(0)
"""


def fail(*_):
    raise ValueError("planted")


def tracer(seen, verdict=lambda name: True):
    def note(hook):
        return lambda mod, info: seen.append(f"{hook} {info.name}") or verdict(info.name)

    return plain.instrument(
        enter_pass_ctx=lambda: seen.append("enter"),
        should_run=note("should"),
        run_before_pass=note("before"),
        run_after_pass=note("after"),
        exit_pass_ctx=lambda: seen.append("exit"),
    )


def started(*passes, **context):
    """The names of the passes that run, below the root."""
    seen = []
    plain.applied(*passes, instruments=[tracer(seen)], **context)
    return [line.split()[1] for line in seen if line.startswith("before")][1:]


def test_json_keeps_a_module_whole_and_printed_text_drops_constants():
    a, b = (tvm.IRModule.from_expr(relax.Function([], relax.const([n, n]))) for n in (1.0, 2.0))
    assert plain.same(tvm.ir.load_json(tvm.ir.save_json(a)), a)
    assert a.script() == b.script() and not plain.same(a, b)


def test_a_target_is_a_name_or_a_dict():
    assert tvm.target.Target({"kind": "llvm", "num-cores": 2}).attrs["num-cores"] == 2
    with pytest.raises(ValueError):
        tvm.target.Target("llvm -num-cores=2")


def test_a_factory_and_its_pass_may_differ_in_name():
    made = (R.DecomposeOpsForInference(), tirx.transform.UnrollLoop(), R.ConvertToDataflow())
    assert [p.info.name for p in made] == ["DecomposeOps", "tirx.UnrollLoop", "sequential"]


def test_the_lists_match_names_exactly_and_in_silence():
    assert started(python_pass("a.b"), disabled_pass=["b", "A.B"]) == ["a.b"]


def test_disabled_beats_required_which_beats_the_level():
    passes = [python_pass("both"), python_pass("wanted", 3), python_pass("high", 3)]
    assert started(*passes, disabled_pass=["both"], required_pass=["both", "wanted"]) == ["wanted"]


def test_a_pass_that_is_called_directly_always_runs():
    with PassContext(opt_level=0, disabled_pass=["p"]), pytest.raises(ValueError, match="planted"):
        python_pass("p", 3, does=fail)(tvm.IRModule())


def test_the_lists_reach_inside_built_in_sequentials():
    assert "DeadCodeElimination" in [child.info.name for child in R.FuseTIR().passes]
    assert "DeadCodeElimination" not in started(R.FuseTIR(), disabled_pass=["DeadCodeElimination"])


def test_stock_passes_have_low_levels_and_require_nothing(catalogue):
    assert {(e.opt_level, e.requires) for e in catalogue.passes} == {(0, ()), (1, ())}


def test_a_required_pass_comes_from_a_global_function_and_runs_even_if_disabled():
    with pytest.raises(Exception, match="Cannot use LambdaLift"):
        started(python_pass("p", required=["LambdaLift"]))
    tvm.register_global_func("transform.first", lambda: python_pass("first"), override=True)
    assert started(python_pass("p", required=["first"]), disabled_pass=["first"]) == ["first", "p"]


def test_stock_pipelines_hide_their_sequential_and_only_the_targets_own_fuses():
    own = relax.get_default_pipeline(tvm.target.Target("llvm"))
    assert not isinstance(own, Sequential)
    assert "FuseOps" in started(own)
    assert "FuseOps" not in started(relax.get_pipeline("default"))


def test_default_scheduling_does_nothing_without_rules():
    from tvm.s_tir.dlight import ApplyDefaultSchedule, gpu

    def scheduled(*rules):
        return plain.applied(ApplyDefaultSchedule(*rules), text=KERNEL, target="cuda")

    assert plain.same(scheduled(), plain.parsed(KERNEL))
    assert "threadIdx" in scheduled(gpu.Fallback()).script()


def test_lowering_stops_short_without_a_host():
    def lowered(target):
        passes = (tirx.transform.BindTarget(target), tirx.get_default_tir_pipeline(target)[0])
        return plain.applied(*passes, text=KERNEL)["main"].attrs

    assert "calling_conv" in lowered(tvm.target.Target("llvm", host="llvm"))
    with pytest.raises(Exception, match="must be called after MakePackedAPI"):
        lowered(tvm.target.Target("llvm"))


def test_a_struct_option_takes_a_dict():
    context = PassContext(config={"tirx.UnrollLoop": {"auto_max_step": 7}})
    assert context.config["tirx.UnrollLoop"].auto_max_step == 7


def test_hooks_nest_and_a_dropped_pass_fires_none():
    seen = []
    passes = [python_pass("p"), python_pass("high", 3), python_pass("off")]
    plain.applied(*passes, disabled_pass=["off"], instruments=[tracer(seen)])
    assert ", ".join(seen) == (
        "enter, should sequential, before sequential, should p, before p, after p, "
        "after sequential, exit"
    )


def test_a_pass_that_raises_gets_no_after_hook():
    seen = []
    with pytest.raises(ValueError, match="planted"):
        plain.applied(python_pass("p", does=fail), instruments=[tracer(seen)])
    assert seen[-2:] == ["before p", "exit"]


def test_every_instrument_is_asked_after_a_veto_but_none_about_a_required_pass():
    first, second = [], []
    instruments = [tracer(first, lambda name: name == "sequential"), tracer(second)]
    plain.applied(python_pass("p"), python_pass("q"), required_pass=["q"], instruments=instruments)
    assert second[3:6] == ["should p", "before q", "after q"]


@pytest.mark.parametrize("hook", ["enter_pass_ctx", "exit_pass_ctx"])
def test_an_instrument_that_raises_on_entry_or_exit_drops_those_after_it(hook):
    seen = []
    with pytest.raises(ValueError, match="planted"):
        plain.applied(instruments=[plain.instrument(**{hook: fail}), tracer(seen)])
    assert "exit" not in seen


def test_a_context_belongs_to_its_thread():
    levels = []
    with PassContext(opt_level=0):
        thread = threading.Thread(target=lambda: levels.append(PassContext.current().opt_level))
        thread.start()
        thread.join()
    assert levels == [2]


def test_fold_constant_runs_passes_on_other_modules_and_swallows_their_failures():
    legal = plain.applied(R.LegalizeOps())
    ours = set(legal.get_global_vars())

    def refuse_others(mod, info):
        if ours.isdisjoint(mod.get_global_vars()):
            fail()

    with PassContext(instruments=[plain.instrument(run_before_pass=refuse_others)]):
        assert plain.same(R.FoldConstant()(legal), legal)
    assert not plain.same(R.FoldConstant()(legal), legal)


def test_a_python_pass_can_change_its_input_but_not_a_clone():
    def empty(mod):
        del mod["main"]
        return mod

    module = plain.parsed()
    clone = module.clone()
    assert clone["main"].same_as(module["main"])
    python_pass("p", does=empty)(module)
    assert ("main" in module, "main" in clone) == (False, True)


def test_identity_says_nothing_of_change_but_untouched_functions_keep_theirs():
    before = plain.applied(R.LegalizeOps())
    after = R.LambdaLift()(R.Normalize()(before))
    assert plain.same(after, before) and not after.same_as(before)
    assert after["matmul"].same_as(before["matmul"])


def test_the_parser_runs_python_and_puts_the_place_in_its_text(tmp_path):
    with pytest.raises(Exception, match="--> <str>:8:"):
        tvm.script.from_source(models.MLP.replace("a = R.matmul(x, w)", "a = R.matmul(x, y)"))
    touch = f"__import__('pathlib').Path({str(tmp_path / 'ran')!r}).touch() or 1.0"
    tvm.script.from_source(models.MLP.replace("1.0", touch))
    assert (tmp_path / "ran").exists()


def test_only_the_s_tir_verifier_accepts_blocks():
    module = plain.parsed(KERNEL)
    assert s_tir.analysis.verify_well_formed(module, assert_mode=False)
    assert not tirx.analysis.verify_well_formed(module, assert_mode=False)


def test_a_stock_pass_can_kill_its_process():
    module = f"tvm.script.from_source({models.CRASHES[0]!r})"
    program = f"import tvm; tvm.relax.transform.LiftTransformParams()({module})"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert ended.returncode < 0
