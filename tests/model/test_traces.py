"""Traces as data: edits, valid decisions, checks and spelling, on traces made up at random."""

import ast
import math

from hypothesis import given
from hypothesis import strategies as st

from workbench.model.traces import checks, edits, kinds, spelling, tiles
from workbench.model.traces.trace import Instruction
from workbench.model.traces.upgrades import upgraded

values = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9) | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=1)
    ),
    max_leaves=4,
)


@st.composite
def any_instructions(draw):
    """Of the right shape, with anything in each place."""
    name = draw(st.sampled_from(sorted(kinds.KINDS)))
    kind = kinds.KINDS[name]
    inputs, attrs = (tuple(draw(values) for _ in part) for part in (kind.inputs, kind.attrs))
    outputs = tuple(draw(st.lists(st.text(max_size=5), max_size=2)))
    return Instruction(name, inputs, attrs, outputs, *draw(st.lists(values, max_size=1)))


@st.composite
def sound_traces(draw):
    trace = [Instruction("GetSBlock", (), ("C", "main"), ("b0",))]
    for number in range(1, draw(st.integers(1, 12))):
        names = st.sampled_from([name for i in trace for name in i.outputs])
        used, other, made = draw(names), draw(names), (f"b{number}",)
        choices = (
            Instruction("GetProducers", (used,), (), made),
            Instruction("CacheRead", (used, [other]), (0, "local"), made),
            Instruction("ComputeInline", (used,)),
        )
        trace.append(draw(st.sampled_from(choices)))
    return tuple(trace)


@given(st.lists(any_instructions(), max_size=8).map(tuple))
def test_nothing_in_a_trace_breaks_the_checks_or_becomes_code(trace):
    upgraded(trace)
    for instruction in trace:
        checks.first_fault((instruction,))
        (statement,) = ast.parse(spelling.line(instruction)).body
        called = {ast.unparse(n.func) for n in ast.walk(statement) if isinstance(n, ast.Call)}
        method = f"sch.{kinds.KINDS[instruction.kind].method}"
        assert {method} <= called <= {method, "float", "tvm.ir.load_json"}


@given(st.text())
def test_text_is_spelled_so_that_python_reads_it_back(text):
    line = spelling.line(Instruction("Annotate", ("b0", f'"{text}"'), (text,)))
    words = ast.parse(line).body[0].value.keywords
    assert [word.value.value for word in words[1:]] == [text, text]


@given(sound_traces(), st.sets(st.integers(0, 11)))
def test_removing_leaves_no_variable_undefined(trace, steps):
    kept = edits.remove(trace, steps)
    assert checks.first_fault(kept) is None
    assert len(kept) <= len(trace) - len(steps & set(range(len(trace))))
    assert edits.remove(trace, ()) == trace


@given(sound_traces())
def test_removing_the_dead_keeps_all_that_acts_and_leaves_none(trace):
    kept = edits.remove(trace, edits.dead(trace))
    acting = [[i for i in t if not kinds.is_pure(i.kind)] for t in (trace, kept)]
    assert acting[0] == acting[1] and checks.first_fault(kept) is None
    assert not edits.dead(kept)


@given(st.lists(st.sampled_from([1, 2, 3, 4, 6]), min_size=2, max_size=4), st.data())
def test_each_offered_tiling_is_valid_and_every_divisor_is_offered(factors, data):
    position, extent = data.draw(st.integers(0, len(factors) - 1)), math.prod(factors)
    free = Instruction(kinds.PERFECT_TILE, ("l0",), (len(factors), -1))
    offered = tiles.choices(free, factors, position)
    assert list(offered) == [n for n in range(1, extent + 1) if extent % n == 0]
    assert all(math.prod(t) == extent and t[position] == value for value, t in offered.items())
    assert offered[factors[position]] == factors
    capped = Instruction(kinds.PERFECT_TILE, ("l0",), (len(factors), 4))
    assert all(tile[-1] <= 4 for tile in tiles.choices(capped, factors, position).values())
    parted = Instruction(kinds.PARTITIONED_TILE, ("l0",), (len(factors), 1, 2))
    assert all(math.prod(t[1:]) % 2 == 0 for t in tiles.choices(parted, factors, position).values())
