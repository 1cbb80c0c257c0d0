"""The FLOPs and bytes of a kernel, against what its operator's definition gives."""

import random

import numpy as np
import pytest
import tvm
from tvm import s_tir, te, tirx, topi

from workbench.compilers.tvm.profiling.assembly import AssemblyListing
from workbench.compilers.tvm.profiling.kernel_work import work_of


def tensors(*shapes, dtype="float32"):
    return [tvm.runtime.tensor(np.zeros(shape, dtype)) for shape in shapes]


def matmul(rows, depth, columns, dtype="float32"):
    a, b = te.placeholder((rows, depth), dtype), te.placeholder((depth, columns), dtype)
    k = te.reduce_axis((0, depth))
    c = te.compute((rows, columns), lambda i, j: te.sum(a[i, k] * b[k, j], k), name="product")
    return te.create_prim_func([a, b, c])


@pytest.mark.parametrize("seed", range(8))
def test_a_schedule_changes_no_count_even_with_tails_and_symbolic_sizes(seed):
    draw = random.Random(seed)
    m, k, n = (draw.randint(1, 40) for _ in range(3))
    schedule = s_tir.Schedule(matmul(tirx.Var("m", "int64") if seed % 2 else m, k, n))
    block = schedule.get_sblock("product")
    i, j, r = (
        schedule.split(loop, [None, draw.randint(2, 9)]) for loop in schedule.get_loops(block)
    )
    schedule.reorder(i[0], j[0], r[0], r[1], i[1], j[1])
    schedule.fuse(i[0], j[0])
    schedule.decompose_reduction(block, r[0])
    work = work_of(schedule.mod["main"], tensors((m, k), (k, n), (m, n)))
    assert work == (2 * m * k * n, 4 * (m * k + k * n + m * n))


def test_arithmetic_on_integer_data_counts_and_on_indices_does_not():
    given = tensors((2, 3), (3, 5), (2, 5), dtype="int8")
    assert work_of(matmul(2, 3, 5, "int8"), given) == (60, 31)
    x = te.placeholder((6, 4))
    reshape = te.create_prim_func([x, topi.reshape(x, (3, 8))])
    assert work_of(reshape, tensors((6, 4), (3, 8))) == (0, 192)


def test_a_gather_moves_only_the_rows_that_it_reads():
    table, ids = te.placeholder((1000, 8)), te.placeholder((3,), "int32")
    rows = te.compute((3, 8), lambda i, j: table[ids[i], j])
    given = [*tensors((1000, 8)), *tensors((3,), dtype="int32"), *tensors((3, 8))]
    assert work_of(te.create_prim_func([table, ids, rows]), given) == (0, 96 + 12 + 96)


@pytest.mark.parametrize(
    ("body", "flops"),
    [
        ("for j in range(i): a[i] = a[i] + T.exp(a[j])", 2 * 28),
        ("for j in range(n[i]): a[i] = a[i] + a[j]", None),
        ('T.evaluate(T.call_extern("int32", "elsewhere", a.data))', None),
    ],
)
def test_what_depends_on_data_or_on_other_code_is_unknown(body, flops):
    kernel = tvm.script.from_source(f"""
@T.prim_func(s_tir=True)
def main(a: T.Buffer((8,), "float32"), n: T.Buffer((8,), "int32")):
    for i in range(8):
        {body}
""")
    assert work_of(kernel, [*tensors((8,)), *tensors((8,), dtype="int32")]) == (flops, 64)


def test_a_kernels_assembly_has_its_parallel_loop_and_no_other_kernel():
    x, functions = te.placeholder((4096,)), {}
    for name, compute in (("root", topi.sqrt), ("square", lambda x: x * x)):
        schedule = s_tir.Schedule(te.create_prim_func([x, compute(x)]))
        block = schedule.get_child_blocks(schedule.get_sblock("root"))[0]
        schedule.parallel(schedule.get_loops(block)[0])
        functions[name] = schedule.mod["main"].with_attr("global_symbol", name)
    target = tvm.target.Target({"kind": "llvm", "mtriple": "aarch64-linux-gnu"})
    listing = AssemblyListing(tirx.build(tvm.IRModule(functions), target).inspect_source("asm"))
    assert "fsqrt" in listing.of_kernel("root") and "fmul" not in listing.of_kernel("root")
    assert "fmul" in listing.of_kernel("square") and listing.of_kernel("absent") == ""
