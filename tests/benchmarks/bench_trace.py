"""What keeping the IR at every step of a trace costs, and how that grows with the trace.

The traces are made with TVM on a function of 25 independent matrix products, and cut to length.
The tuned mix gives one product after another the 40 instructions of a tuned schedule: sampled
multi-level tiles, cached reads and writes, annotations and a decomposed reduction. The light mix
is a worst case for the ratio: only TVM's cheapest instructions, which undo one another.

TVM's plain replay is `Trace.apply_json_to_schedule` on a fresh `Schedule`, timed inside a process
of its own that holds the parsed function and trace. The workbench is timed in the application,
from asking a warm worker for the replay to having its result, so the checks and both pipes are
included. The contestants take turns, and medians are compared. Growth is the time for one
instruction of 1,000 over that for one of 100, so 1 is linear. Both mixes are held to both
limits. The tuned mix makes the function larger, and TVM's own primitives slower with it, so TVM's
growth is shown beside ours.

The database is the test suite's, repeated to 10,000 records. Its baseline is `json.loads` of
each line.
"""

import json
import multiprocessing
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import count
from pathlib import Path

from tests.benchmarks.figures import Figure, medians
from workbench.model import wording
from workbench.model.traces.replay import ReplaySpec
from workbench.runner import traces
from workbench.runner.worker import Worker
from workbench.storage import trace_file, tuning_database

REPLAY_LIMIT = 1.5
GROWTH_LIMIT = 1.25
ROUNDS = 15
LENGTHS = (100, 1000)
PRODUCTS = 25
RECORDS = 10_000


def measure():
    with Worker() as worker, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as plain:
        for mix in ("tuned", "light"):
            yield from _replays(worker, plain, mix)
    yield _listing()


def _replays(worker, plain, mix):
    each = []
    for length in LENGTHS:
        function, text = plain.submit(_case, mix, length).result()
        setup = ReplaySpec({"main": function}, trace_file.decode(text, "the benchmark").trace)
        contestants = {
            "ours": partial(_ours, worker, setup),
            "plain": lambda length=length: plain.submit(_plain, mix, length).result(),
        }
        medians(contestants, 1)
        times = medians(contestants, ROUNDS)
        each.append({who: seconds / length for who, seconds in times.items()})
        name = f"{length:,} {mix} instructions: replay with snapshots over TVM's plain replay"
        yield _ratio(name, *times.values(), REPLAY_LIMIT)
    name = f"a {mix} instruction of 1,000 over one of 100"
    yield _ratio(name, each[1]["ours"], each[0]["ours"], GROWTH_LIMIT)
    yield _ratio(f"{name}, in TVM's plain replay", each[1]["plain"], each[0]["plain"], None)


def _listing():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).parents[1] / "data" / "traces" / "matmul-db"
        shutil.copytree(source, folder, dirs_exist_ok=True)
        file = Path(folder, tuning_database.RECORDS)
        lines = file.read_text(encoding="utf-8").splitlines(keepends=True)
        file.write_text("".join(lines * (RECORDS // len(lines))), encoding="utf-8")

        def parse():
            for line in file.read_text(encoding="utf-8").splitlines():
                json.loads(line)

        times = medians({"ours": partial(tuning_database.load, file), "json": parse}, 5)
    return _ratio(f"{RECORDS:,} tuning records listed over parsing their JSON", *times.values(), 1)


def _ratio(name, ours, baseline, at_most):
    detail = f"{wording.duration(ours)} / {wording.duration(baseline)}"
    return Figure(name, ours / baseline, at_most, detail)


def _ours(worker, setup):
    replay = traces.replay(worker, setup, lambda event: None)[1].result()
    assert replay.status == "ok" and len(replay.changed) > len(setup.trace) / 2


def _plain(mix, length):
    from tvm import s_tir

    function, document = _function(), json.loads(_case(mix, length)[1])
    began = time.perf_counter()
    s_tir.schedule.Trace.apply_json_to_schedule(document, s_tir.Schedule(function, seed=1))
    return time.perf_counter() - began


@cache
def _function():
    from tvm import te

    k = te.reduce_axis((0, 64), "k")
    a, b = (te.placeholder((64, 64), name=name) for name in "AB")
    products = [
        te.compute((64, 64), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name=f"C{n}")
        for n in range(PRODUCTS)
    ]
    return te.create_prim_func([a, b, *products])


@cache
def _case(mix, length):
    import tvm

    sch, numbers = tvm.s_tir.Schedule(_function(), seed=1), count()
    while len(sch.trace.insts) < length:
        {"tuned": _tuned, "light": _light}[mix](sch, sch.get_sblock(f"C{next(numbers) % PRODUCTS}"))
    rows, decisions = sch.trace.as_json()
    document = [rows[:length], [d for d in decisions if int(d[0]) < length]]
    return str(tvm.ir.save_json(_function())), json.dumps(document, default=lambda n: n.value)


def _tuned(sch, block):
    sch.annotate(block, "meta_schedule.tiling_structure", "SSRSRS")
    i, j, k = (
        sch.split(loop, sch.sample_perfect_tile(loop, len(tile), 64, tile))
        for loop, tile in zip(
            sch.get_loops(block), ([2, 2, 4, 4], [2, 2, 2, 8], [16, 4]), strict=True
        )
    )
    sch.reorder(i[0], j[0], i[1], j[1], k[0], i[2], j[2], k[1], i[3], j[3])
    copies = [sch.cache_write(block, 0, "global")]
    sch.reverse_compute_at(copies[0], j[1], True)
    for index in (0, 1):
        copies.append(sch.cache_read(block, index, "global", [block]))
        sch.compute_at(copies[-1], k[0], True)
    for copy in copies:
        fused = sch.fuse(*sch.get_loops(copy)[-2:])
        sch.vectorize(sch.split(fused, [None, sch.sample_categorical([2, 4], [0.5, 0.5], 1)])[1])
    outer = sch.fuse(i[0], j[0])
    sch.parallel(outer)
    sch.vectorize(j[3])
    sch.unroll(i[3])
    sch.annotate(
        outer, "pragma_auto_unroll_max_step", sch.sample_categorical([0, 16], [0.5, 0.5], 1)
    )
    sch.annotate(outer, "pragma_unroll_explicit", 1)
    sch.unannotate(block, "meta_schedule.tiling_structure")
    sch.decompose_reduction(block, k[0])


def _light(sch, block):
    i, j, _ = sch.get_loops(block)
    outer, inner = sch.split(i, sch.sample_perfect_tile(i, 2, 16, [8, 8]))
    sch.reorder(j, inner)
    sch.annotate(j, "pragma_unroll_explicit", 1)
    sch.unannotate(j, "pragma_unroll_explicit")
    sch.reorder(inner, j)
    sch.fuse(outer, inner)
    sch.get_child_blocks(j)
