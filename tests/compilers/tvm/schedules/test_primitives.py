"""Every kind of instruction, against what TVM makes of it."""

import inspect
import json

import pytest
from tvm import s_tir

from tests import schedules
from tests.plain import same
from tests.schedules import CHAIN, MATMUL, SCENARIOS, scheduled, setup_of, trace_of
from workbench.compilers.tvm.schedules.ability import TvmScheduling
from workbench.model.errors import UserError
from workbench.model.traces import edits, kinds, spelling
from workbench.storage import trace_file

each_scenario = pytest.mark.parametrize(("source", "make"), SCENARIOS.values(), ids=SCENARIOS)


@pytest.fixture
def scheduling():
    return TvmScheduling(None)


def test_the_table_has_every_primitive_and_the_scenarios_use_them_all(scheduling):
    plumbing = {"copy", "fork_seed", "get", "get_sref", "remove_rv", "seed", "show", "work_on"}
    methods = {n for n, m in vars(s_tir.Schedule).items() if inspect.isfunction(m) and n[0] != "_"}
    assert {p.name for p in scheduling.primitives()} == methods - plumbing - {
        "can_decompose_padding"
    }
    used = {i.kind for source, make in SCENARIOS.values() for i in trace_of(source, make)}
    assert used == set(kinds.KINDS)
    for name in kinds.KINDS:
        assert kinds.is_pure(name) == s_tir.schedule.InstructionKind.get(name).is_pure


@each_scenario
def test_a_replay_gives_tvms_module_at_every_step(source, make, scheduling):
    sch, trace = scheduled(source, make), trace_of(source, make)
    setup, (rows, decisions) = setup_of(source, trace), json.loads(schedules.json_of(sch))
    replay = scheduling.replay(setup, lambda step: None)
    assert (replay.fault, replay.notes, replay.decisions) == (None, {}, dict(decisions))
    assert same(scheduling.scheduled(setup, None), sch.mod)
    for count in range(1, len(rows) + 1):
        prefix = [rows[:count], [d for d in decisions if d[0] < count]]
        expected = schedules.replayed(source, prefix)["main"].script(name="main")
        step = scheduling.step(setup, count - 1)
        assert expected.endswith(step.after.text) and "def main" in step.after.text
        assert step.before == step.after or count - 1 in replay.changed


@each_scenario
def test_a_saved_trace_is_the_json_that_tvm_wrote(source, make, tmp_path):
    sch = scheduled(source, make)
    opened = trace_file.decode(schedules.json_of(sch), "it")
    trace_file.save(opened.trace, tmp_path / "out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    assert written == json.loads(schedules.json_of(sch)) and not opened.notes
    assert same(schedules.replayed(source, written), sch.mod)


@each_scenario
def test_the_python_form_runs_and_gives_the_same_module(source, make):
    expected, trace, scope = scheduled(source, make).mod, trace_of(source, make), {}
    exec(spelling.script(trace).replace("import tvm.s_tir.tensor_intrin", ""), scope)
    assert same(scheduled(source, scope["apply_trace"]).mod, expected)
    brief = "\n".join(spelling.line(instruction, brief=True) for instruction in trace)
    assert "load_json" not in brief
    assert same(scheduled(source, lambda sch: exec(brief, scope | {"sch": sch})).mod, expected)


@each_scenario
def test_each_instruction_can_be_made_again_through_its_form(source, make, scheduling):
    expected, trace = scheduled(source, make).mod, trace_of(source, make)
    for position, old in enumerate(trace):
        method, arguments = kinds.KINDS[old.kind].method, spelling.arguments(old)
        new = scheduling.compose(setup_of(source, trace), position, method, arguments)
        trace = edits.insert(trace, position, new, replacing=True)
        assert [(i.kind, i.outputs) for i in trace[position:][:1]] == [(old.kind, old.outputs)]
    assert same(scheduling.scheduled(setup_of(source, trace), None), expected)


def test_a_loop_with_no_variable_is_reached_through_its_reference(scheduling):
    nodes = scheduling.step(setup_of(CHAIN), -1).nodes
    assert [(n.name, n.depth) for n in nodes[:5]] == [
        ("root", 0),
        ("i", 1),
        ("j", 2),
        ("B", 3),
        ("i", 1),
    ]
    arguments = {"loop": nodes[5].reference, "factors": "[None, 4]"}
    new = scheduling.compose(setup_of(CHAIN), 0, "split", arguments)
    expected = scheduled(CHAIN, lambda sch: sch.split(sch.get_loops("C")[1], [None, 4]))
    assert new == trace_file.decode(schedules.json_of(expected), "it").trace


@pytest.mark.parametrize("done", [0, 1, 2])
def test_nothing_is_looked_up_twice(done, scheduling):
    expected = trace_of(MATMUL, lambda sch: sch.reorder(*reversed(sch.get_loops("C"))))
    loops = ", ".join(f'get_loops(get_sblock("C", "main"))[{n}]' for n in (2, 1, 0))
    setup = setup_of(MATMUL, expected[:done])
    new = scheduling.compose(setup, done, "reorder", {"ordered_loops": f"[{loops}]"})
    assert [instruction.kind for instruction in expected] == ["GetSBlock", "GetLoops", "Reorder"]
    assert new == expected[done:]


def test_a_reorder_of_no_loops_replays_as_it_does_in_tvm(scheduling):
    trace = trace_of(MATMUL, lambda sch: sch.reorder())
    assert [spelling.line(instruction) for instruction in trace] == ["sch.reorder()"]
    assert scheduling.replay(setup_of(MATMUL, trace), lambda step: None).status == "ok"


def test_new_variables_never_take_a_name_that_the_trace_has(scheduling):
    names = {"b0": "l4", "l1": "l5", "l2": "b0", "l3": "v9"}
    trace = tuple(i.renamed(names) for i in trace_of(MATMUL, lambda sch: sch.get_loops("C")))
    arguments = {"loop": "l5", "factors": "[2, None]"}
    (new,) = scheduling.compose(setup_of(MATMUL, trace), 2, "split", arguments)
    assert (new.inputs, new.outputs) == (("l5", 2, "None"), ("l10", "l11"))


def test_variables_follow_their_loops_and_blocks(scheduling):
    setup = setup_of(MATMUL, trace_of(MATMUL, schedules.tiled))
    assert scheduling.step(setup, 1).variables["l1"] == "loop i, extent 32"
    last = scheduling.step(setup, len(setup.trace) - 1)
    assert {name: last.variables[name] for name in ("b0", "l1", "v5", "l7")} == {
        "b0": "block C_update",
        "l1": "no longer exists",
        "v5": "4",
        "l7": "loop i_1, extent 4",
    }
    outer = next(node for node in last.nodes if node.variables == ("l6",))
    assert outer.detail == "8, parallel, pragma_auto_unroll_max_step=16"


def test_the_valid_compute_locations_are_those_that_tvm_samples(scheduling):
    setup = setup_of(CHAIN, trace_of(CHAIN, schedules.located))
    sampled = set()
    for seed in range(1, 10**9, 10**7):
        sch = scheduled(CHAIN, lambda sch: sch.sample_compute_location("C"), seed)
        sampled.add(sch.trace.get_decision(sch.trace.insts[-1]))
    assert set(scheduling.step(setup, 1).locations) == sampled


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("split", {"loop": "l1", "factors": "[0, None]"}, "0 or less"),
        ("split", {"loop": "l1", "factors": "[3, 3]"}, "product of factors"),
        ("split", {"loop": "l77", "factors": "[2, None]"}, "^`l77` is neither"),
        ("split", {"loop": "l1"}, "factors"),
        ("bind", {"loop": "l1", "thread_axis": "threadIdx.x"}, "in quotes"),
        ("parallel", {"loop": "__import__('os').getpid()"}, "is neither"),
        ("parallel", {"loop": "l1.__class__"}, "is neither"),
        ("parallel", {"loop": "l1 +"}, "Cannot read"),
        ("parallel", {"loop": "b0"}, "LoopRV"),
        ("sample_perfect_tile", {"loop": "l1", "n": "2", "max_innermost_factor": "0"}, "1 or more"),
        ("sample_perfect_tile", {"loop": "l1", "n": "2", "decision": "[32, 0]"}, "whole factors"),
        ("sample_categorical", {"candidates": "[]", "probs": "[]"}, "candidates"),
        (
            "transform_block_layout",
            {"block": "b0", "index_map": "lambda i: (i,)"},
            "dimension|match",
        ),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(name, arguments, cause, scheduling):
    setup = setup_of(MATMUL, trace_of(MATMUL, lambda sch: sch.get_loops("C")))
    with pytest.raises(UserError, match=cause):
        scheduling.compose(setup, 2, name, arguments)
