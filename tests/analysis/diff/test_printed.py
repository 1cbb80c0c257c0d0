"""Diffs of what TVM itself prints, with its structural equality as the oracle."""

from itertools import permutations

import numpy as np
import pytest
import tvm
from tvm import relax, s_tir, te

from tests import models, plain
from workbench.analysis.diff.functions import diff_function
from workbench.analysis.diff.rows import DiffRows
from workbench.compilers.tvm.printing import Printer


def printed(module):
    return {name: packed.unpacked() for name, packed in Printer().functions(module).items()}


def weighted(*values, hint="lv"):
    builder = relax.BlockBuilder()
    x = result = relax.Var("x", relax.TensorType((2,), "float32"))
    with builder.function("main", [x]):
        for value in values:
            weight = relax.const(np.full(2, value, "float32"))
            result = builder.emit(relax.op.add(result, weight), hint)
        builder.emit_func_output(result)
    return printed(builder.get())["main"]


def test_only_the_constant_whose_value_changed_shows():
    old, new = weighted(1, 2, 3), weighted(1, 5, 3)
    assert old.text == new.text
    assert [(b[0], b[3]) for b in diff_function("", old, new).blocks if b[0] != "same"] == [
        ("edited", 1)
    ]


def test_later_constants_and_variables_move_up_unmarked():
    old, new = weighted(1, 2, 3, 4, 5), weighted(2, 3, 4, 5, hint="step")
    assert diff_function("", old, new).counts() == (2, 1)
    assert diff_function("", old, new, exact=True).counts() == (6, 5)


def test_fusion_shows_as_ops_that_went_and_a_call_that_came():
    steps = relax.transform
    before = plain.applied(steps.LegalizeOps(), steps.AnnotateTIROpPattern())
    diff_rows = DiffRows(
        diff_function("main", *(printed(m)["main"] for m in (before, steps.FuseOps()(before))))
    )
    lines = diff_rows.patch(diff_rows.rows())
    assert any(line.startswith("-") and "call_tir(relu" in line for line in lines)
    assert any(line.startswith("+") and "fused_" in line and "_relu" in line for line in lines)


@pytest.mark.parametrize("lowering", ["relax", "tir"])
def test_a_diff_finds_a_change_just_where_tvm_does(lowering):
    module, target = models.transformer_module(layers=1), tvm.target.Target("llvm")
    if lowering == "relax":
        stock = relax.backend.cpu_generic.pipeline
        passes = [*stock.legalize_passes(target), *stock.dataflow_lower_passes(target)]
        passes += stock.finalize_passes(target)
    else:
        module, s_tir = relax.transform.LegalizeOps()(module), tvm.s_tir.transform
        passes = [s_tir.LowerInitBlock()]
        passes += [s_tir.PlanAndUpdateBufferAllocationLocation(), s_tir.ConvertBlocksToOpaque()]
        passes += [s_tir.CompactBufferAllocation(), s_tir.LowerOpaqueBlock()]
    seen = set()
    for step in passes:
        with target:
            after = step(module)
        old, new = printed(module), printed(after)
        for name in old.keys() & new.keys():
            changed = diff_function(name, old[name], new[name]).change == "changed"
            assert changed != plain.same(module[name], after[name]), (step.info.name, name)
            seen.add(changed)
        module = after
    assert seen == {True, False}


@pytest.mark.parametrize("extents", [(64, 3, 3, 64), (8, 8, 1, 8)])
@pytest.mark.parametrize("nested", [False, True], ids=["grid", "nested"])
def test_a_reorder_shows_on_the_loops_and_nowhere_else(extents, nested):
    a = te.placeholder(extents, name="A")
    b = te.compute(extents, lambda n, y, x, c: a[n, y, x, c] + 1, name="B")
    start = s_tir.Schedule(te.create_prim_func([a, b]))
    for loop in start.get_loops("B") if nested else ():
        start.unroll(loop)
    old = printed(start.mod)["main"]
    for order in list(permutations(range(4)))[1:]:
        sch = start.copy()
        loops = sch.get_loops("B")
        sch.reorder(*(loops[n] for n in order))
        diff_rows = DiffRows(diff_function("main", old, printed(sch.mod)["main"]))
        changed = [row for row in diff_rows.rows() if row[0] not in ("same", "fold")]
        assert changed, order
        for row in changed:
            cells = diff_rows.unified(row)
            assert all(cell.text.lstrip().startswith("for ") for cell in cells), order
            assert row[0] != "edited" or any(cell.marks for cell in cells), order
