"""Which rule takes a kernel, and what is left of one that none takes."""

import pytest
import tvm
from tvm import te, topi
from tvm.s_tir import dlight

from tests.cpu.oracle import host
from workbench import cpu

SCAN = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
    for i in range(64):
        with T.sblock("matmul"):
            v = T.axis.spatial(64, i)
            B[v] = A[v] + B[T.max(v - 1, 0)]
"""
SCATTER = SCAN.replace("B[v] = A[v] + B[T.max(v - 1, 0)]", "B[v // 2] = A[v]")
EXTERN = SCAN.replace("B[T.max(v - 1, 0)]", 'T.call_extern("float32", "next_random")')
BARE_LOOP = """
@T.prim_func(s_tir=True)
def main(A: T.Buffer((64,), "float32")):
    for i in range(64):
        A[i] = T.float32(0)
"""


def product(name="product"):
    a, b, k = te.placeholder((5, 7)), te.placeholder((7, 16)), te.reduce_axis((0, 7))
    c = te.compute((5, 16), lambda i, j: te.sum(a[i, k] * b[k, j], k), name)
    return te.create_prim_func([a, b, c])


def applied(func, *passes):
    mod = tvm.IRModule({"main": func})
    with host():
        return tvm.transform.Sequential(list(passes or [cpu.ApplyCPURules()]))(mod)["main"]


def test_a_rule_goes_by_accesses_and_not_by_names():
    x = te.placeholder((4, 64))
    assert applied(product("softmax")).attrs[cpu.RULE_ATTRIBUTE] == "Matmul"
    softmax = te.create_prim_func([x, topi.nn.softmax(x)])
    assert applied(softmax).attrs[cpu.RULE_ATTRIBUTE] == "RowReduction"


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (SCAN, "reads its own result"),
        (SCATTER, "does not write one element"),
        (EXTERN, "side effects"),
        (BARE_LOOP, "block"),
    ],
    ids=["scan", "scatter", "extern", "bare loop"],
)
def test_an_unknown_kernel_is_left_as_it_is_with_each_reason(source, reason):
    func = tvm.script.from_source(source)
    result = applied(func)
    tvm.ir.assert_structural_equal(result.without_attr(cpu.DECLINED_ATTRIBUTE), func)
    reasons = dict(result.attrs[cpu.DECLINED_ATTRIBUTE])
    assert set(reasons) == {rule.__name__ for rule in cpu.RULES}
    assert all(reason in text for text in reasons.values())


def test_rules_can_be_applied_one_pass_at_a_time():
    first, second = cpu.ApplyCPURules(["Elementwise"]), cpu.ApplyCPURules(["Matmul"])
    declined = applied(product(), first).attrs[cpu.DECLINED_ATTRIBUTE]
    assert dict(declined) == {"Elementwise": "The kernel has a reduction."}
    taken = applied(product(), first, second, cpu.ApplyCPURules(["RowReduction"])).attrs
    assert taken[cpu.RULE_ATTRIBUTE] == "Matmul"
    assert cpu.DECLINED_ATTRIBUTE not in taken
    with pytest.raises(ValueError, match="no rule Gemm"):
        cpu.ApplyCPURules(["Gemm"])


def test_the_rules_work_in_dlights_own_pass():
    scheduled = applied(product(), dlight.ApplyDefaultSchedule(cpu.Elementwise(), cpu.Matmul()))
    tvm.ir.assert_structural_equal(scheduled.body, applied(product()).body, map_free_vars=True)
    assert cpu.Matmul().apply(product(), tvm.target.Target("c"), False) is None
