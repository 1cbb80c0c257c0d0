"""Tile sizes and threads follow the target. Code for other CPUs is read, not run."""

import re

import pytest
import tvm
from tvm import te, topi
from tvm.relax import op

from tests.cpu.oracle import check_graph, finished, graph, host, until, weight
from workbench import cpu

X86 = {"kind": "llvm", "mtriple": "x86_64-linux-gnu", "num-cores": 1}
AVX512, AVX2 = X86 | {"mcpu": "skylake-avx512"}, X86 | {"mcpu": "haswell"}
NEON = {"kind": "llvm", "mtriple": "aarch64-linux-gnu", "mcpu": "cortex-a76", "num-cores": 1}


def kernels(mod):
    return {
        name.name_hint: func
        for name, func in mod.functions_items()
        if isinstance(func, tvm.tirx.PrimFunc)
    }


@pytest.mark.parametrize(
    ("target", "multiply_add", "accumulators"),
    [
        (AVX512, r"vfmadd\w+ps\s.*%zmm", 24),
        (AVX2, r"vfmadd\w+ps\s.*%ymm", 12),
        (NEON, r"fmla\s+v\d+\.4s", 24),
    ],
    ids=["avx512", "avx2", "neon"],
)
@pytest.mark.parametrize("cores", [1, 2])
def test_the_innermost_loop_sums_in_registers(target, multiply_add, accumulators, cores):
    target = tvm.target.Target(target | {"num-cores": cores})
    mod = graph(lambda x: op.nn.gelu(op.matmul(x, weight(384, 384))), (197, 384))
    (func,) = kernels(until(cpu.KERNEL_PASSES[-1], mod, target)).values()
    built = tvm.tirx.build(func.with_attr("global_symbol", "kernel"), target)
    assembly = built.inspect_source("s")
    assert "erff" not in assembly
    loops = re.findall(r"^(\.LBB\w+):((?:(?!^\.LBB).)*?)^[^\n]*\s\1$", assembly, re.M | re.S)
    body = next(body for _, body in loops if re.search(multiply_add, body))
    assert cores > 1 or re.search("prefetch|prfm", body)
    assert len(re.findall(multiply_add, body)) >= accumulators
    assert not re.search(r"vmov\w+\s+%[yz]mm\d+, \S*\(|\bst[rp]\s+q", body)


@pytest.mark.parametrize("target", [AVX512, NEON], ids=["avx512", "neon"])
def test_schedules_for_other_vector_lengths_are_right(target):
    def build(x):
        y = op.nn.conv2d(op.nn.conv2d(x, weight(40, 3, 3, 3)), weight(40, 1, 3, 3), groups=40)
        return op.nn.softmax(op.matmul(op.reshape(y, (40, 15)), weight(15, 53)))

    check_graph(graph(build, (1, 3, 9, 7)), scheduled_for=target)


@pytest.mark.parametrize("length", [128, 197])
def test_threads_follow_num_cores_and_the_amount_of_work(length):
    def is_parallel(rows, cores):
        x = te.placeholder((rows, length))
        func = te.create_prim_func([x, topi.nn.softmax(x)])
        return "T.parallel" in finished(cpu.RowReduction().schedule(func, host(cores))).script()

    assert is_parallel(rows=512, cores=2)
    assert not is_parallel(rows=512, cores=1)
    assert not is_parallel(rows=2, cores=2)
