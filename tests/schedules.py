"""Functions, and schedules made on them with TVM directly, which use every primitive."""

import json
from functools import cache
from pathlib import Path

import tvm
from tvm import s_tir

from workbench.model.traces.replay import ReplaySpec
from workbench.storage import trace_file

DATA = Path(__file__).parent / "data" / "traces"

MATMUL = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((32, 32), "float32"), B: T.Buffer((32, 32), "float32"),
         C: T.Buffer((32, 32), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, j, k in T.grid(32, 32, 32):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
"""


def _stages(*bodies, size=16):
    """A chain of blocks from A through B and on to Out, each a square of loops."""
    names = [*"BC"[: len(bodies) - 1], "Out"]
    text = f"""
@T.prim_func(s_tir=True)
def main(A: T.Buffer((16, 16), "float32"), Out: T.Buffer(({size}, {size}), "float32")):
"""
    text += "".join(f'    {n} = T.sblock_alloc_buffer((16, 16), "float32")\n' for n in names[:-1])
    for name, body in zip(names, bodies, strict=True):
        extent = size if name == "Out" else 16
        text += f"""    for i, j in T.grid({extent}, {extent}):
        with T.sblock("{name}"):
            vi, vj = T.axis.remap("SS", [i, j])
            {name}[vi, vj] = {body}
"""
    return text


CHAIN = _stages("A[vi, vj] * 2.0", "B[vi, vj] + 1.0", "C[vi, vj] * 3.0")
TWINS = _stages("A[vi, vj] * 2.0", "A[vi, vj] + 1.0", "B[vi, vj] + C[vi, vj]")
WINDOW = _stages("A[vi, vj] * 2.0", "B[vi, vj] + B[vi + 2, vj + 2]", size=14)
PADDED = _stages("T.if_then_else(1 <= vi and vi < 17 and vj < 16, A[vi - 1, vj], 0.0)", size=18)
SHUFFLED = _stages("A[vi // 2, vj // 4] + A[vi // 2, vj // 4 + 1]")
BIASED = (
    MATMUL.replace("C: T.B", 'E: T.Buffer((32, 32), "float32"), D: T.B').replace(
        "    for i, j, k", '    C = T.sblock_alloc_buffer((32, 32), "float32")\n    for i, j, k'
    )
    + """    for i, j in T.grid(32, 32):
        with T.sblock("D"):
            vi, vj = T.axis.remap("SS", [i, j])
            D[vi, vj] = C[vi, vj] + E[vi, vj]
"""
)
IN_PLACE = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((16,), "float32")):
    for i in range(1):
        with T.sblock("A"):
            T.reads(A[0:16])
            T.writes(A[0:16])
            T.evaluate(T.call_extern("int32", "update", A.data))
"""
DYNAMIC = """
@T.prim_func(s_tir=True)
def main(a: T.handle, b: T.handle, scale: T.float32):
    n = T.int64()
    A = T.match_buffer(a, (n, 4), "float32")
    B = T.match_buffer(b, (n, 4), "float32")
    for i, j in T.grid(n, 4):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * scale
"""

INTRINSIC = '''
import tvm

_SOURCE = """
@T.prim_func(s_tir=True)
def double(a: T.handle, b: T.handle):
    A = T.match_buffer(a, (16,), "float32", offset_factor=1)
    B = T.match_buffer(b, (16,), "float32", offset_factor=1)
    with T.sblock("root"):
        T.reads(A[0:16])
        T.writes(B[0:16])
        for j in range(16):
            with T.sblock("update"):
                vj = T.axis.spatial(16, j)
                B[vj] = A[vj] * %s
"""
_described, _done = (tvm.script.from_source(_SOURCE % factor) for factor in ("2.0", "2.5"))
tvm.s_tir.TensorIntrin.register("wrong_double", _described, _done, override=True)
'''
"""A plugin with a tensor intrinsic that does not do what it says."""


def tiled(sch):
    block = sch.get_sblock("C")
    i, j, k = sch.get_loops(block)
    i0, i1 = sch.split(i, sch.sample_perfect_tile(i, 2, 8, [8, 4]))
    j0, j1 = sch.split(j, sch.sample_partitioned_tile(j, 2, 1, 2, [4, 8]))
    sch.reorder(i0, j0, k, i1, j1)
    sch.reverse_compute_at(sch.cache_write(block, 0, "global"), j0)
    sch.parallel(i0)
    sch.vectorize(j1)
    sch.annotate(i0, "pragma_auto_unroll_max_step", sch.sample_categorical([0, 16], [0.5, 0.5], 1))
    sch.enter_postproc()
    sch.decompose_reduction(block, k)


def _threads(sch):
    block = sch.get_sblock("C")
    i, j, k = sch.get_loops(block)
    shared = sch.cache_read(block, 0, "shared", [block])
    sch.compute_at(shared, i, True)
    sch.storage_align(shared, 0, 0, 32, 8)
    sch.set_scope(shared, 0, "shared.dyn")
    sch.bind(i, "blockIdx.x")
    sch.unroll(sch.split(k, [None, 4], disable_predication=True)[1])
    sch.annotate(block, 'a "quoted"\\key\n', ["x", 1, 0.5, True])
    sch.annotate(j, "note", 'it\'s "text"')
    sch.unannotate(j, "note")


def _layouts(sch):
    block, width = sch.get_sblock("C"), sch.sample_categorical([4, 8], [0.5, 0.5], 0)
    sch.transform_layout(block, ("read", 1), lambda k, j: (j // width, k, j % width))
    sch.transform_layout(block, ("read", 0), lambda i, k: (i // 7, k, i % 7), pad_value=0.0)
    sch.transform_block_layout(block, lambda i, j, k: (j, i, k))
    sch.reorder_block_iter_var(block, [1, 0, 2])


def _reindexed(sch):
    block = sch.get_sblock("C")
    sch.reindex(block, ("read", 1))
    sch.reindex_cache_read(block, 0, "shared", lambda i, j, k: (k, i))
    sch.reindex_cache_write(block, 0, "local", lambda i, j, k: (j, i))


def _staged(sch):
    block = sch.get_sblock("C")
    i, j, _ = sch.get_loops(block)
    sch.read_at(i, block, 0, "shared")
    sch.write_at(j, block, 0, "local")


def _factored(sch):
    sch.pad_einsum("C", [5, 5, 5])
    sch.rfactor(sch.split(sch.get_loops("C")[2], [None, 5])[1], 0)


def _inlined(sch):
    (last,) = sch.get_output_blocks("root")
    (middle,) = sch.get_producers(last)
    first = sch.get_child_blocks(sch.get_sblock("root"))[0]
    sch.get_consumers(first)
    sch.compute_inline(first)
    sch.reverse_compute_inline(last)
    fused = sch.fuse(*sch.get_loops(middle))
    sch.add_unit_loop(sch.loop_partition(fused, [64, None])[0])


def located(sch):
    block = sch.get_sblock("C")
    sch.compute_at(block, sch.sample_compute_location(block, 0))


def _unsafe(sch):
    sch.unsafe_set_dtype("B", 0, "float16")
    sch.annotate_buffer_access(sch.get_sblock("C"), 0, "read", lambda i, j: ((i, i + 2), j))
    sch.unsafe_hide_buffer_access(sch.get_sblock("Out"), "read", [0])


def _merged(sch):
    sch.merge(sch.get_loops("B")[0], sch.get_loops("C")[0])
    sch.blockize(sch.get_loops("Out")[1])


def _rolling(sch):
    i, _ = sch.get_loops("Out")
    sch.compute_at("B", sch.split(i, [None, 2])[0])
    sch.rolling_buffer("B", 0)


def tensorized(sch):
    exec(INTRINSIC, {})
    sch.tensorize(sch.get_loops("B")[1], "wrong_double")


def _only_as_json(sch):
    i, _ = sch.get_loops("B")
    sch.split(i, sch.sample_perfect_tile(i, 2))
    sch.annotate(sch.get_sblock("B"), "table", {"rows": 2})


SCENARIOS = {
    "tiled": (MATMUL, tiled),
    "threads": (MATMUL, _threads),
    "layouts": (MATMUL, _layouts),
    "reindexed": (MATMUL, _reindexed),
    "staged": (MATMUL, _staged),
    "factored": (MATMUL, _factored),
    "inlined": (CHAIN, _inlined),
    "located": (CHAIN, located),
    "unsafe": (CHAIN, _unsafe),
    "tensorized": (CHAIN, tensorized),
    "merged": (TWINS, _merged),
    "rolling": (WINDOW, _rolling),
    "padding": (PADDED, lambda sch: sch.decompose_padding("Out", sch.get_loops("Out")[0])),
    "indexed": (SHUFFLED, lambda sch: sch.cache_index("Out", "global", 1)),
    "epilogue": (BIASED, lambda sch: sch.fuse_reduction_epilogue("C", "D")),
    "in place": (IN_PLACE, lambda sch: sch.cache_inplace("A", 0, "local")),
    "only as JSON": (DYNAMIC, _only_as_json),
}

parsed = cache(tvm.script.from_source)


def scheduled(source, make, seed=1):
    sch = s_tir.Schedule(parsed(source), seed=seed)
    make(sch)
    return sch


def json_of(sch):
    """As people write a trace out."""
    return json.dumps(sch.trace.as_json(), default=lambda number: number.value)


def trace_of(source, make):
    return trace_file.decode(json_of(scheduled(source, make)), "the test's trace").trace


def setup_of(source, trace=(), **fields):
    function = s_tir.Schedule(parsed(source)).mod["main"]
    return ReplaySpec({"main": str(tvm.ir.save_json(function))}, trace, **fields)


def replayed(source, document, seed=1):
    """The module that TVM's own reader makes of a trace's JSON."""
    apply = s_tir.schedule.Trace.apply_json_to_schedule
    return scheduled(source, lambda sch: apply(document, sch), seed).mod
