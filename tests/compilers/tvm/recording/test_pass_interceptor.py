"""The recorder in this process. What needs a process of its own is in tests/cli/test_record.py."""

import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import tvm
from tvm import relax
from tvm.ir.transform import Pass, PassContext, Sequential
from tvm.relax import transform as passes

from tests import plain
from workbench.compilers.running import script_recorder
from workbench.compilers.running.live_file import LiveRunFile, ending
from workbench.compilers.tvm.printing import Printer
from workbench.compilers.tvm.recording.pass_interceptor import PassInterceptor
from workbench.model import recording
from workbench.model.errors import UserError
from workbench.model.project import Context
from workbench.notebook import Recorder
from workbench.storage import project_file, recorded_project, run_file


@pytest.fixture
def path(tmp_path):
    return tmp_path / "taped.pwbrun"


@pytest.fixture
def taped(path):
    """Call it with a function to run that as a script is run, and get the run from the file."""

    def record(script, keep_weights=False):
        module, file = plain.parsed(), LiveRunFile(path, keep_weights=keep_weights)
        file.open()
        interceptor, error = PassInterceptor(file), None
        interceptor.listen_everywhere()
        try:
            script(module)
        except AssertionError:
            raise
        except Exception as raised:
            error = raised
        finally:
            interceptor.close(ending(error))
        return run_file.load(path)

    return record


def fail(module):
    raise ValueError("no luck")


fails = plain.python_pass("Fails", does=fail)


def steps(run):
    return [(s.depth, s.name, s.reason or s.outcome) for s in run.spans if s.role == "step"]


def from_compiled_code(made, module):
    return tvm.get_global_func("transform.RunPass")(made, module)


def test_every_hook_that_tvm_fires_is_a_span_with_the_ir_that_tvm_had(taped):
    def script(module):
        with tvm.target.Target("llvm") as target:
            tvm.compile(relax.get_default_pipeline(target)(module), target, relax_pipeline=None)

    names, results = [], []
    oracle = plain.instrument(
        run_before_pass=lambda mod, info: names.append(str(info.name)),
        run_after_pass=lambda mod, info: results.append(mod.clone()),
    )
    with PassContext(instruments=[oracle]):
        script(plain.parsed())
    run = taped(script)

    assert (run.status, [span.name for span in run.spans]) == ("ok", names)
    assert "tirx.MakePackedAPI" in {span.name for span in run.spans if span.role == "foreign"}
    assert "tirx.MakePackedAPI" in {span.name for span in run.spans if span.role == "step"}
    for span, result in zip(sorted(run.spans, key=lambda s: s.after), results, strict=True):
        expected = {name: p.digest for name, p in Printer().functions(result).items()}
        assert run.archive.listings[span.after] == expected, span.name


def test_contexts_keep_their_instruments_and_their_rules(taped):
    heard = []
    watcher = plain.instrument(
        enter_pass_ctx=lambda: heard.append("enter"),
        should_run=lambda mod, info: info.name != "Vetoed",
        run_after_pass=lambda mod, info: heard.append(str(info.name)),
        exit_pass_ctx=lambda: heard.append("exit"),
    )
    named = plain.python_pass

    def script(module):
        named("Outside")(module)
        with PassContext(opt_level=1, disabled_pass=["Off"], instruments=[watcher]) as context:
            assert list(context.instruments) == [watcher]
            Sequential([named("Off"), named("High", 2), named("Vetoed"), named("Runs")])(module)
            named("Vetoed")(module)
            with PassContext() as inner:
                assert not inner.instruments
                named("Nested")(module)
            context.override_instruments([])
            named("Vetoed")(module)

    assert steps(taped(script)) == [
        (0, "Outside", "unchanged"),
        (0, "sequential", "unchanged"),
        (1, "Off", "disabled"),
        (1, "High", "opt-level"),
        (1, "Vetoed", "instrument"),
        (1, "Runs", "unchanged"),
        (0, "Vetoed", "instrument"),
        (0, "Nested", "unchanged"),
        (0, "Vetoed", "unchanged"),
    ]
    assert heard == ["enter", "Runs", "sequential", "exit"]


def test_instruments_take_no_time_from_a_pass_and_may_run_passes_themselves(taped):
    def meddle(module, info):
        if info.name == "A":
            time.sleep(0.2)
            plain.python_pass("Check")(module)
        return True

    def script(module):
        hooks = dict.fromkeys(("should_run", "run_before_pass", "run_after_pass"), meddle)
        with PassContext(instruments=[plain.instrument(**hooks)]):
            Sequential([plain.python_pass("A"), plain.python_pass("B")])(module)

    run = taped(script)
    assert [name for _, name, _ in steps(run)] == ["sequential", "A", "B"]
    assert [span.role for span in run.spans if span.name == "Check"] == ["foreign"] * 3
    slow = next(span for span in run.spans if span.name == "A")
    assert slow.end - slow.start - slow.seconds >= 0.4


def test_a_required_pass_is_no_step(taped):
    tvm.register_global_func("transform.First", lambda: plain.python_pass("First"), override=True)
    run = taped(Sequential([plain.python_pass("Second", required=["First"])]))
    assert [(s.name, s.role) for s in run.spans[1:]] == [("First", "required"), ("Second", "step")]


def test_a_pass_that_raises_is_blamed_unless_the_script_goes_on(taped):
    run = taped(Sequential([passes.Normalize(), fails, passes.Normalize()]))
    assert (run.status, run.culprit().name, run.step_path(run.culprit())) == (
        "error",
        "Fails",
        (0, 1),
    )
    assert "no luck" in run.failure.message

    def careful(module):
        with pytest.raises(ValueError, match="no luck"):
            fails(module)
        passes.Normalize()(module)
        raise KeyError("later")

    run = taped(careful)
    assert steps(run) == [(0, "Fails", "failed"), (0, "Normalize", "unchanged")]
    assert (run.culprit(), run.failure.message) == (None, "KeyError: 'later'")
    assert "Fails failed, and the script continued" in run.warnings[0].text


def test_passes_that_compiled_code_runs_are_seen_and_do_not_swallow_later_ones(taped):
    def script(module):
        from_compiled_code(passes.Normalize(), module)
        with pytest.raises(ValueError, match="no luck"):
            from_compiled_code(fails, module)
        passes.LegalizeOps()(module)

    assert steps(taped(script)) == [
        (0, "Normalize", "unchanged"),
        (0, "Fails", "failed"),
        (0, "LegalizeOps", "changed"),
    ]


def test_a_pass_that_changes_its_module_in_place_leaves_the_earlier_ir_alone(taped):
    def rename(module):
        module["other"] = module["main"].with_attr("global_symbol", "other")
        return module

    run = taped(plain.python_pass("InPlace", does=rename))
    assert [list(run.archive.listings[n]) for n in (0, 1)] == [["main"], ["main", "other"]]


def test_threads_are_recorded_one_at_a_time(taped):
    def on_a_thread(name, module):
        thread = threading.Thread(target=plain.python_pass(name), args=[module])
        thread.start()
        thread.join()
        return module

    def script(module):
        on_a_thread("Alone", module)
        plain.python_pass("Busy", does=lambda mod: on_a_thread("Meanwhile", mod))(module)

    run = taped(script)
    assert [span.name for span in run.spans] == ["Alone", "Busy"]
    assert "second thread" in run.warnings[0].text


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_writes_nothing(taped):
    def script(module):
        if (child := os.fork()) == 0:
            try:
                plain.python_pass("Child")(module)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        plain.python_pass("Parent")(module)

    assert [span.name for span in taped(script).spans] == ["Parent"]


def test_a_file_that_cannot_be_written_ends_the_recording_and_not_the_script(
    taped, monkeypatch, capsys
):
    def refuse(writer):
        monkeypatch.undo()
        raise UserError("The disk is full.")

    def script(module):
        passes.Normalize()(module)
        monkeypatch.setattr(run_file.RunFileWriter, "flush", refuse)
        results.append(passes.LegalizeOps()(module))

    results = []
    run = taped(script)
    assert plain.same(results[0], passes.LegalizeOps()(plain.parsed()))
    assert run.failure.message == "The recording stopped early. The disk is full."
    assert run.failure.message in capsys.readouterr().err


def test_calls_past_the_limit_keep_their_spans(taped, monkeypatch):
    monkeypatch.setattr(script_recorder, "MAX_INVOCATIONS", 2)
    run = taped(lambda module: [passes.Normalize()(module) for _ in range(5)])
    assert (len(run.spans), len(run.project.pipeline), len(run.warnings)) == (5, 2, 1)


def test_closing_leaves_tvm_as_it_was(taped):
    def state():
        return dict(vars(PassContext)), Pass.__call__, passes.FuseOps

    before = state()
    taped(passes.Normalize())
    assert state() == before
    assert not PassContext.current().instruments


def test_a_project_from_a_recording_gives_what_the_script_got(taped, tmp_path, run_of, module_of):
    results = []

    def script(module):
        module = passes.EliminateCommonSubexpr(call_only=True)(module)
        config = {"relax.FuseOps.max_depth": 2, "tirx.UnrollLoop": {"auto_max_step": 3}}
        with PassContext(opt_level=3, disabled_pass=["FoldConstant"], config=config):
            results.append(relax.get_pipeline("zero")(module))
        kernel = next(f for f in results[0].functions.values() if isinstance(f, tvm.tirx.PrimFunc))
        tvm.tirx.build(kernel.with_attr("global_symbol", "main"), "llvm")

    run = taped(script)
    first, lowering, *_ = recording.parts(run)
    notes = recorded_project.save(run, first, tmp_path / "made.pwb")
    project = project_file.load(tmp_path / "made.pwb")
    assert project.pipeline[0].arguments == {"call_only": "True"}
    assert (project.context.opt_level, project.context.disabled) == (3, ("FoldConstant",))
    assert [note.split(" ran in another context")[0] for note in notes] == [
        "EliminateCommonSubexpr"
    ]
    assert plain.same(module_of(run_of(project)), results[0])

    notes = recorded_project.save(run, lowering, tmp_path / "lowering.pwb")
    assert notes == [
        "Filter is not known, and is switched off: an argument of type function has no literal "
        "form."
    ]
    assert run_of(project_file.load(tmp_path / "lowering.pwb")).status == "ok"


def test_the_project_says_what_it_cannot_repeat(taped):
    def wrap(module):
        return passes.Normalize()(module.with_attr("mark", 1))

    def script(module):
        veto = plain.instrument(should_run=lambda mod, info: info.name != "LegalizeOps")
        with tvm.target.Target("c"), PassContext(opt_level=0, instruments=[veto]):
            module = plain.python_pass("my pass")(passes.LegalizeOps()(module))
            module = plain.python_pass("Wraps", does=wrap)(module)
            passes.DeadCodeElimination()(module)

    run = taped(script)
    project, notes = recording.editable(run, *recording.parts(run))
    legalize, mine, wraps, last = project.pipeline
    assert [step.enabled for step in (legalize, mine, wraps, last)] == [False, False, True, True]
    assert [(step.id, step.enabled) for step in wraps.steps] == [
        ("unknown.Wraps", False),
        ("relax.transform.Normalize", True),
    ]
    assert project.context == Context(project.context.target, opt_level=0)
    assert tvm.target.Target(project.context.target).kind.name == "c"
    assert [note[:22] for note in notes] == [
        "my_pass is not known, ",
        "Wraps is not known, an",
        "Normalize ran as it wa",
        "DeadCodeElimination ra",
    ]


@pytest.mark.parametrize("keep", [False, True])
def test_weights_are_stored_only_on_request(taped, path, tmp_path, keep):
    weights = np.random.default_rng(0).random((4, 4), "float32")
    bound = passes.BindParams("main", {"w": weights})(plain.parsed())
    run_file.save(taped(lambda _: passes.Normalize()(bound), keep), tmp_path / "copy.pwbrun")
    run = run_file.load(tmp_path / "copy.pwbrun")
    notes = recorded_project.save(run, *recording.parts(run), tmp_path / "made.pwb")
    source = project_file.load(tmp_path / "made.pwb").input
    if keep:
        assert plain.same(tvm.ir.load_json(Path(source.path).read_text()), bound)
    else:
        assert source is None
        assert "--keep-weights" in notes[0]


def test_the_instrument_records_its_contexts_into_one_run(path):
    recorder = Recorder(path)
    assert isinstance(recorder, tvm.instrument.PassInstrument)
    with PassContext(instruments=[recorder]):
        module = passes.LegalizeOps()(plain.parsed())
        assert run_file.load(path).status == "running"
        with PassContext():
            passes.FuseTIR()(module)
    assert steps(run_file.load(path)) == [(0, "LegalizeOps", "changed")]

    passes.FuseTIR()(module)
    with PassContext(instruments=[recorder]), PassContext(instruments=[recorder]):
        passes.Normalize()(module)
    run = run_file.load(path)
    assert run.status == "ok"
    assert [step.label for step in run.project.pipeline] == ["LegalizeOps", "Normalize"]
    assert "R.call_tir" in run.archive.snapshot(run.final)["main"].text


def test_the_instrument_notes_an_error_and_lets_it_through(path):
    with (
        pytest.raises(ValueError, match="no luck"),
        PassContext(instruments=[Recorder(path)]),
    ):
        fails(plain.parsed())
    run = run_file.load(path)
    assert (run.status, run.culprit().name) == ("error", "Fails")


def test_the_instrument_refuses_a_bad_place_at_once(tmp_path):
    with pytest.raises(UserError, match="no folder"):
        Recorder(tmp_path / "absent" / "run.pwbrun")
