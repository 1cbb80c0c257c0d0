"""Trace files and tuning databases, as TVM wrote them now and earlier, and damaged ones."""

import json
import math
import shutil

import pytest

from tests import schedules
from tests.plain import same
from tests.schedules import CHAIN, DATA, MATMUL, replayed, scheduled
from workbench.model.errors import UserError
from workbench.model.traces import edits
from workbench.model.traces.trace import as_json
from workbench.storage import trace_file, tuning_database
from workbench.storage.tuning_database import RECORDS, WORKLOADS

LOOPS = [["GetBlock", [], ["C", "main"], ["b0"]], ["GetLoops", ["b0"], [], ["l1", "l2", "l3"]]]

# lambda k, j: (j // 8, k, j % 8), in the object graphs of TVM 0.13 and of TVM 0.26.
_TEXT_FIELDS = [
    ("", {}),
    (
        "tir.IndexMap",
        {"attrs": {"final_indices": "7", "initial_indices": "2", "inverse_index_map": "0"}},
    ),
    ("Array", {"data": [3, 5]}),
    ("tir.Var", {"attrs": {"dtype": "int32", "name": "4", "span": "0", "type_annotation": "0"}}),
    ("runtime.String", {"repr_str": "k"}),
    ("tir.Var", {"attrs": {"dtype": "int32", "name": "6", "span": "0", "type_annotation": "0"}}),
    ("runtime.String", {"repr_str": "j"}),
    ("Array", {"data": [8, 3, 10]}),
    ("tir.FloorDiv", {"attrs": {"a": "5", "b": "9", "dtype": "int32", "span": "0"}}),
    ("IntImm", {"attrs": {"dtype": "int32", "span": "0", "value": "8"}}),
    ("tir.FloorMod", {"attrs": {"a": "5", "b": "9", "dtype": "int32", "span": "0"}}),
]
_INLINE_VALUES = [
    ("ir.PrimType", {"span": 0, "dtype": "int32"}),
    ("ffi.String", "k"),
    ("ir.Var", {"span": 0, "ty": 1, "name": 2}),
    ("ffi.String", "j"),
    ("ir.Var", {"span": 0, "ty": 1, "name": 4}),
    ("ffi.Array", [3, 5]),
    ("ir.IntImm", {"span": 0, "ty": 1, "value": 8}),
    ("tirx.FloorDiv", {"span": 0, "ty": 1, "a": 5, "b": 7}),
    ("tirx.FloorMod", {"span": 0, "ty": 1, "a": 5, "b": 7}),
    ("ffi.Array", [8, 3, 9]),
    ("tirx.IndexMap", {"initial_indices": 6, "final_indices": 10, "inverse_index_map": 0}),
]
MAP_13 = json.dumps({"root": 1, "nodes": [{"type_key": k, **rest} for k, rest in _TEXT_FIELDS]})
MAP_26 = json.dumps(
    {
        "root_index": 11,
        "nodes": [{"type": "None"}, *({"type": k, "data": data} for k, data in _INLINE_VALUES)],
        "metadata": {"tvm_version": "0.26.0"},
    }
)


def upgraded(rows):
    return trace_file.decode(json.dumps([rows, []]), "it")


def test_instructions_of_older_releases_are_upgraded():
    opened = upgraded(
        [
            *LOOPS,
            ["Split", ["l1", "None", 4], [1], ["l4", "l5"]],
            ["Split", ["l2", "None", 8], [], ["l6", "l7"]],
            ["Fuse", ["l5", "l6"], [], ["l8"]],
            ["CacheRead", ["b0"], [0, "local"], ["b9"]],
            ["ComputeAt", ["b9", "l4"], [1], []],
            ["CacheWrite", ["b0"], [0, "local"], ["b10"]],
            ["ReverseComputeAt", ["b10", "l4"], [0], []],
            ["Annotate", ["b9", 1], ["tir.manifest_shared_memory_local_stage"], []],
            ["Blockize", ["l3"], [], ["b11"]],
        ]
    )

    def today(sch):
        i, j, k = sch.get_loops("C")
        outer, inner = sch.split(i, [None, 4])
        sch.fuse(inner, sch.split(j, [None, 8])[0])
        read = sch.cache_read("C", 0, "local")
        sch.compute_at(read, outer, True)
        sch.reverse_compute_at(sch.cache_write("C", 0, "local"), outer)
        sch.annotate(read, "tirx.manifest_shared_memory_local_stage", 1)
        sch.blockize(k)

    assert same(replayed(MATMUL, as_json(opened.trace)), scheduled(MATMUL, today).mod)
    assert len(opened.notes) == 10 and "GetBlock is now GetSBlock" in opened.notes[0]
    assert upgraded(as_json(opened.trace)[0]) == (opened.trace, [])


def test_an_older_tensorize_is_upgraded():
    expected = scheduled(CHAIN, schedules.tensorized)
    rows = json.loads(schedules.json_of(expected))[0]
    rows[-1][2].pop()
    assert same(replayed(CHAIN, as_json(upgraded(rows).trace)), expected.mod)


@pytest.mark.parametrize(
    "row",
    [
        ["TransformLayout", ["b0"], [1, 0, MAP_13], []],
        ["TransformLayout", ["b0"], [1, 0, MAP_13, None], []],
        ["TransformLayout", ["b0", MAP_13], [1, 0, None, 0], []],
        ["TransformLayout", ["b0", MAP_26], [1, 0, None, False], []],
    ],
    ids=["0.9", "0.10", "0.13", "0.26"],
)
def test_index_maps_of_older_releases_are_upgraded(row):
    def today(sch):
        sch.transform_layout("C", ("read", 1), lambda k, j: (j // 8, k, j % 8))

    opened = upgraded([LOOPS[0], row])
    assert same(replayed(MATMUL, as_json(opened.trace)), scheduled(MATMUL, today).mod)
    assert "IndexMap" in opened.notes[-1]


def test_a_variable_that_only_a_list_or_an_index_map_uses_is_not_dead():
    def schedule(sch):
        block = sch.get_sblock("C")
        sch.get_loops(block)
        width = sch.sample_categorical([4, 8], [0.5, 0.5], 1)
        sch.transform_layout(block, ("read", 1), lambda k, j: (j // width, k, j % width))
        sch.cache_read(block, 0, "local", [sch.get_sblock("C")])

    trace = schedules.trace_of(MATMUL, schedule)
    assert edits.dead(trace) == {1}
    assert same(
        replayed(MATMUL, as_json(edits.remove(trace, {1}))), scheduled(MATMUL, schedule).mod
    )


def test_a_trace_as_an_editor_saves_it(tmp_path):
    clean, file = DATA / "matmul.trace.json", tmp_path / "tracé.JSON"
    text = json.dumps(json.loads(clean.read_text()), indent=2)
    file.write_text(f"\n{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    assert trace_file.is_trace(file) and trace_file.load(file) == trace_file.load(clean)
    file.write_text('{"root_index": 0}')
    assert not trace_file.is_trace(file)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("[[],\n [", "line 2"),
        ("{}", "does not fit a trace"),
        ("[" * 100_000, "nests deeper"),
        (f'[[["Annotate", [{"[" * 20}{"]" * 20}], [], []]], []]', "nests deeper"),
        (f'[[["Annotate", [{2**63}], [], []]], []]', "64 bits"),
        ('[[["\\ud800", [], [], []]], []]', "not Unicode"),
    ],
    ids=lambda value: value[:16],
)
def test_what_is_no_trace_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        trace_file.decode(text, "it")


def test_a_database_lists_by_time_and_passes_over_bad_lines(tmp_path):
    folder = shutil.copytree(DATA / "matmul-db", tmp_path / "db")
    rows = [json.loads(line) for line in (folder / RECORDS).read_text().splitlines()]
    rows[0][1][1], rows[1][1][1], rows[2][1][1], rows[3][0] = [1e10], None, [0.001, 0.003], 7
    lines = [json.dumps(row) for row in rows]
    lines[4:7] = ["", lines[5][:50], "[0, 1]"]
    (folder / RECORDS).write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    (folder / WORKLOADS).write_text("\n" + (folder / WORKLOADS).read_text() + "nonsense\n")

    database = tuning_database.load(folder / RECORDS)
    tuned, bad, absent = database.workloads.values()
    by_time = sorted(range(7, 16), key=lambda line: rows[line][1][1])
    assert [record.line for record in tuned.records] == [2, *by_time, 0, 1]
    assert (tuned.best.seconds, tuned.records[-1].seconds) == (0.002, math.inf)
    assert as_json(tuned.best.open().trace) == rows[2][1][0]
    assert tuned.stored and tuned.arguments.startswith("float32[512, 512], ")
    assert (bad.stored, absent.stored, absent.number, len(absent.records)) == (None, None, 7, 1)
    assert len(database.problems) == 6
    with pytest.raises(UserError, match=r"no record 5\. Line 5 .* cannot be read"):
        database.record(5)
