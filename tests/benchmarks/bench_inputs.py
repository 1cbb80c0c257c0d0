"""What the parse cache saves on 10,000 lines of TVMScript, in two shapes that real IR has.

One file is a single long Relax function, as a front end gives. The other is many short
PrimFuncs, as legalization gives.

`tvm.script.from_source` parses the file's text once, in a process that has TVM loaded. It takes
long enough for one round to do. The first opening is timed once, with an empty cache. Each
reopening is in a fresh worker that has started but never seen the file, from the request to its
answer, and their median is taken.
"""

import multiprocessing
import os
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from unittest.mock import patch

from tests import models
from tests.benchmarks.figures import Figure
from workbench.model.project import Project
from workbench.protocol.runs import DescribeCompiler, LoadInput
from workbench.runner.worker import Worker

LINES = 10_000
ROUNDS = 3

_KERNEL = """\
    @T.prim_func(private=True, s_tir=True)
    def matmul{n}(A: T.Buffer((16, {n}), "float32"), B: T.Buffer(({n}, 64), "float32"), C: T.Buffer((16, 64), "float32")):
        T.func_attr({{"tirx.noalias": True}})
        for i, j, k in T.grid(16, 64, {n}):
            with T.sblock("matmul"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                T.reads(A[vi, vk], B[vk, vj])
                T.writes(C[vi, vj])
                with T.init():
                    C[vi, vj] = T.float32(0.0)
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]

"""  # noqa: E501


def measure():
    for name, text in (("one function", _one_function()), ("many functions", _many_functions())):
        with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, WORKBENCH_HOME=home):
            project = Project(models.written(home, text))
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as plain:
                bare = plain.submit(_from_source, text).result()
            first = _opening(project)
            again = statistics.median(_opening(project) for _ in range(ROUNDS))
        for what, seconds, bound in (("open", first, None), ("reopen", again, 0.1)):
            title = f"{what} {LINES:,} lines, {name} / from_source"
            yield Figure(title, seconds / bare, bound, f"{seconds:.2f} s against {bare:.1f} s")


def _one_function():
    tensor = 'R.Tensor((16, 64), dtype="float32")'
    calls = ("R.matmul(lv{}, w)", "R.add(lv{}, x)", "R.nn.gelu(lv{})", "R.nn.softmax(lv{})")
    body = (f"lv{n + 1}: {tensor} = {calls[n % 4].format(n)}" for n in range(LINES))
    return "\n            ".join(
        [
            "@I.ir_module\nclass Module:\n    @R.function\n"
            f'    def main(x: {tensor}, w: R.Tensor((64, 64), dtype="float32")):\n'
            "        with R.dataflow():",
            "lv0 = x",
            *body,
            f"R.output(lv{LINES})\n        return lv{LINES}\n",
        ]
    )


def _many_functions():
    count = -(-LINES // _KERNEL.count("\n"))
    return "@I.ir_module\nclass Module:\n" + "".join(_KERNEL.format(n=n + 1) for n in range(count))


def _from_source(text):
    from tvm.script import from_source

    began = time.perf_counter()
    from_source(text)
    return time.perf_counter() - began


def _opening(project):
    with Worker() as worker:
        worker.submit(DescribeCompiler(Project())).result()
        began = time.perf_counter()
        worker.submit(LoadInput(project)).result()
        return time.perf_counter() - began
