"""Measures a CPU's peak FLOP/s and its bandwidths, with kernels that do nothing else."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tvm

from workbench.cpu.processor import Processor
from workbench.model.performance import MachineLimits

_SOURCE = """
@I.ir_module
class Limits:
    @T.prim_func(s_tir=True)
    def fill(data: {buffer}):
        for thread in T.parallel({threads}):
            for row, column in T.grid({rows}, {width}):
                data[thread, row, column] = T.float32(0.5)

    @T.prim_func(s_tir=True)
    def multiply_add(data: {buffer}, steps: T.int32):
        for thread in T.parallel({threads}):
            {declare}
            factor = data[thread, 0, T.ramp(0, 1, {lanes})]
            for step in range(steps):
                {multiply_add}
            {keep}

    @T.prim_func(s_tir=True)
    def read(data: {buffer}, cursor: T.Buffer((1,), "int32"), count: T.int32, passes: T.int32):
        first = cursor[0]
        for thread in T.parallel({threads}):
            {declare}
            for turn, row in T.grid(passes, count):
                {add}
            {keep}
        cursor[0] = T.if_then_else(first + 2 * count > {rows}, 0, first + count)
"""
_FOR_EACH_SUM = {
    "declare": 's{n} = T.alloc_buffer((1,), "float32x{lanes}"); '
    "s{n}[0] = data[thread, 1, {columns}]",
    "multiply_add": "s{n}[0] = s{n}[0] * factor + factor",
    "add": "s{n}[0] = s{n}[0] + data[thread, first + row, {columns}]",
    "keep": "data[thread, 1, {columns}] = T.min(s{n}[0], T.broadcast(T.float32(0.5), {lanes}))",
}
"""Each sum is a small global buffer, which LLVM keeps in a register. A local one is on the heap."""
_CACHED_BYTES = 128 * 2**10
"""For each thread. It is more than a level 1 cache holds, and less than a level 2 cache."""
_READ_BYTES = 4 * 2**20
"""What each thread reads in one call. The next call goes on from there."""
_STEPS, _CACHED_PASSES = 60_000, 200
_REPEATS = 100
"""Many short calls, so that on a busy machine some are not interrupted."""


def measure(
    target: Any, threads: int, memory_bytes: int, device: Any, load: Callable[[Any], Any]
) -> MachineLimits:
    """`load` puts an Executable where it runs. `memory_bytes` should be more than any cache."""
    processor = Processor.of(target)
    lanes, sums = processor.lanes("float32"), processor.registers * 3 // 4
    row_bytes = 4 * lanes * sums
    cached_rows = _CACHED_BYTES // row_bytes
    read_rows = _READ_BYTES // row_bytes
    rows = max(memory_bytes // threads // row_bytes, 2 * read_rows)
    source = _source(threads, rows, sums, lanes)
    with tvm.transform.PassContext():
        library = load(tvm.compile(tvm.script.from_source(source), target))
    data = tvm.runtime.empty((threads, rows, lanes * sums), "float32", device)
    library["fill"](data)

    def rate(amount: int, name: str, *arguments: Any) -> float:
        timer = library.time_evaluator(name, device, number=1, repeat=_REPEATS)
        return threads * amount / float(min(timer(data, *arguments).results))

    def bandwidth(count: int, passes: int) -> float:
        cursor = tvm.runtime.tensor(np.zeros(1, "int32"), device)
        return rate(count * passes * row_bytes, "read", cursor, count, passes)

    return MachineLimits(
        flops=rate(2 * lanes * sums * _STEPS, "multiply_add", _STEPS),
        memory_bandwidth=bandwidth(read_rows, passes=1),
        cache_bandwidth=bandwidth(cached_rows, passes=_CACHED_PASSES),
    )


def _source(threads: int, rows: int, sums: int, lanes: int) -> str:
    statements = {
        name: "; ".join(
            line.format(n=n, lanes=lanes, columns=f"T.ramp({n * lanes}, 1, {lanes})")
            for n in range(sums)
        )
        for name, line in _FOR_EACH_SUM.items()
    }
    width = sums * lanes
    buffer = f'T.Buffer(({threads}, {rows}, {width}), "float32")'
    return _SOURCE.format(
        buffer=buffer, threads=threads, rows=rows, width=width, lanes=lanes, **statements
    )
