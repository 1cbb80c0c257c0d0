"""What is read from printed IR must be what TVM's own objects say, before and after real passes."""

import math
import os
import re
from collections import Counter

import pytest
import tvm
import tvm_ffi
from tvm import relax, s_tir, tirx
from tvm.relax.backend.cpu_generic import pipeline as cpu

from tests import generated_modules, plain
from workbench.analysis import dialects, statistics
from workbench.analysis.diff.functions import diff_function
from workbench.compilers.tvm import names
from workbench.compilers.tvm.printing import Printer

SEEDS = range(int(os.environ.get("WORKBENCH_TEST_SEEDS", "6")))
TARGET = tvm.target.Target("llvm", host="llvm")


def relax_passes():
    groups = (cpu.legalize_passes, cpu.dataflow_lower_passes, cpu.finalize_passes)
    # FoldConstant compiles kernels, which would take most of the time.
    return [p for group in groups for p in group(TARGET) if p.info.name != "FoldConstant"]


def tir_passes():
    return [
        tirx.transform.BindTarget(TARGET),
        s_tir.transform.PlanAndUpdateBufferAllocationLocation(),
        s_tir.transform.ConvertBlocksToOpaque(),
        s_tir.transform.LowerOpaqueBlock(),
        tirx.transform.FlattenBuffer(),
        tirx.transform.UnrollLoop(),
        tirx.transform.StorageRewrite(),
        tirx.transform.MakePackedAPI(),
        tirx.transform.LowerTVMBuiltin(),
    ]


def instances(node, kind):
    found = []
    tvm_ffi.structural_walk(node, (kind, found.append), order="pre")
    return found


def bindings_of(body):
    """In the order of the text, where an `if` binds its result after both arms."""
    for block in body.blocks:
        for binding in block.bindings:
            if isinstance(binding.value, relax.If):
                yield from arm_bindings(binding.value.true_branch)
                yield from arm_bindings(binding.value.false_branch)
            value, is_cast = binding.value, isinstance(binding, relax.MatchCast)
            if is_cast and isinstance(value, relax.Call | relax.TupleGetItem):
                inner = relax.Var("nested", relax.AnyType())
                yield inner, value, False
                value = inner
            yield binding.var, value, is_cast


def arm_bindings(arm):
    yield from bindings_of(arm)
    yield None, arm.body, False


def op_and_callee(call):
    if isinstance(call.op, tvm.ir.GlobalVar):
        return "call", str(call.op.name_hint)
    if isinstance(call.op, relax.ExternFunc):
        return str(call.op.global_symbol), ""
    op, first = call.op.name.removeprefix("relax."), call.args[0] if call.args else None
    if isinstance(first, relax.ExternFunc):
        return str(first.global_symbol), ""
    return op, str(first.name_hint) if isinstance(first, tvm.ir.GlobalVar) else ""


def operands_of(value):
    if isinstance(value, relax.Call):
        return [each for argument in value.args for each in operands_of(argument)]
    if isinstance(value, relax.Tuple):
        return [each for field in value.fields for each in operands_of(field)]
    if isinstance(value, relax.TupleGetItem):
        return operands_of(value.tuple_value)
    if isinstance(value, tvm.ir.GenericConst):
        return [value] if isinstance(value.value, tvm_ffi.Tensor) else []
    return [value] if isinstance(value, tvm.ir.Var) else []


def type_pattern(type_):
    shape = type_.shape.values if isinstance(type_.shape, relax.ShapeExpr) else None
    if shape is None:
        return rf"{type_.dtype.dtype}\[.*\]"
    extents = (str(int(e)) if isinstance(e, tirx.IntImm) else r"[^,\d][^,]*" for e in shape)
    return rf"{type_.dtype.dtype}\[{', '.join(extents)}\]"


def check_relax(function, printed, graph):
    nodes = graph.nodes
    defining = [i for i, n in enumerate(nodes) if n.kind not in ("constant", "branch", "output")]
    expected = [*((given, None, False) for given in function.params), *bindings_of(function.body)]
    assert len(defining) == len(expected)
    ops = [op_and_callee(value)[0] for _, value, _ in expected if isinstance(value, relax.Call)]
    ops += ["if" for _, value, _ in expected if isinstance(value, relax.If)]
    ops += ["match_cast" for _, _, is_cast in expected if is_cast]
    assert statistics.measure({"f": printed}).ops == Counter(ops)
    homes = {
        hash(var): i for i, (var, _, _) in zip(defining, expected, strict=True) if var is not None
    }

    def stands_for(index, home):
        """A lowered kernel's call stands for the tensor that it fills."""
        return index == home or (not nodes[index].name and home in nodes[index].operands)

    for index, (var, value, is_cast) in zip(defining, expected, strict=True):
        node = nodes[index]
        if var is not None and isinstance(var.ty, relax.TensorType):
            assert re.fullmatch(type_pattern(var.ty), node.type), node
        if is_cast:
            assert node.op == "match_cast"
        elif isinstance(value, relax.Call):
            assert (node.op, node.callee) == op_and_callee(value)
        if value is None or isinstance(value, relax.If):
            continue
        operands = [
            o for o in operands_of(value) if not isinstance(o, tvm.ir.Var) or hash(o) in homes
        ]
        for operand, found in zip(operands, node.operands, strict=True):
            if isinstance(operand, tvm.ir.Var):
                assert stands_for(found, homes[hash(operand)]), node
                continue
            array = operand.value.numpy()
            assert nodes[found].type == f"{array.dtype}{list(array.shape)}"
            if array.ndim:
                hashed = tvm_ffi.structural_hash(operand.value) % 2**64
                assert nodes[found].attributes.startswith(f"{hashed:016x}")
            else:
                assert float(nodes[found].attributes) == array


def allocations_of(function):
    buffers = [statement.buffer for statement in instances(function, tirx.AllocBuffer)]
    buffers += [b for block in instances(function, s_tir.SBlock) for b in block.alloc_buffers]
    sizes = [
        math.prod(map(int, buffer.shape)) * tvm.DataType(str(buffer.dtype)).itemsize
        if all(isinstance(extent, tirx.IntImm) for extent in buffer.shape)
        else None
        for buffer in buffers
    ]
    calls = [c for c in instances(function, tvm.ir.Call) if isinstance(c.op, tvm.ir.Op)]
    return sizes + [int(c.args[2]) for c in calls if c.op.name.endswith("AllocWorkspace")]


def check_tir(function, printed, graph):
    nodes, figures = graph.nodes, statistics.measure({"f": printed})
    stores = instances(function, tirx.BufferStore)
    found = [node for node in nodes if node.op == "store"]
    assert len(found) == len(stores) == figures.statements.get("store", 0)
    # Each buffer of TVM's must be one node, and each node one buffer.
    written = {(hash(s.buffer), *node.writes) for s, node in zip(stores, found, strict=True)}
    assert len(written) == len(dict(written)) == len({index for _, index in written})
    for store, node in zip(stores, found, strict=True):
        loads = instances([store.value, *store.indices], tvm.ir.TensorLoad)
        read = {hash(load.source) for load in loads}
        assert len(node.operands) == len(read), node
        assert {index for buffer, index in written if buffer in read} <= set(node.operands), node
    loops = Counter(tirx.ForKind(loop.kind).name for loop in instances(function, tirx.For))
    counted = figures.statements
    assert (counted.get("for", 0), counted.get("unroll", 0)) == (loops["SERIAL"], loops["UNROLLED"])
    assert counted.get("if", 0) == len(instances(function, tirx.IfThenElse))
    calls = [c for c in instances(function, tvm.ir.Call) if isinstance(c.op, tvm.ir.Op)]
    externs = [c.args[0].value for c in calls if c.op.name.endswith(".call_extern")]
    assert Counter(n.callee for n in nodes if n.callee in ("f0", "f1")) == Counter(externs)
    sizes = allocations_of(function)
    assert Counter(dialects.allocations("tvmscript", graph)) == Counter(sizes)
    assert figures.scratch_bytes == (None if None in sizes else sum(sizes))


def check_stages(module, passes):
    printer, checked, before = Printer(), set(), None
    for step in [tvm.transform.Sequential([], name="no pass"), *passes]:
        with TARGET:
            module = step(module)
        packed = printer.functions(module)
        for var, function in module.functions.items():
            name = str(var.name_hint)
            if packed[name].digest in checked:
                continue
            checked.add(packed[name].digest)
            printed = packed[name].unpacked()
            try:
                identifier = names.function_identifier(name)
                assert printed.text in names.with_identifiers(function).script(name=identifier)
                graph = dialects.read(printed)
                if isinstance(function, relax.Function):
                    check_relax(function, printed, graph)
                else:
                    check_tir(function, printed, graph)
                if before and name in before[1]:
                    change = diff_function(name, before[1][name].unpacked(), printed).change
                    assert (change == "changed") != plain.same(before[0][name], function)
            except Exception as error:
                error.add_note(f"After {step.info.name}:\n{printed.text}")
                raise
        before = module.clone(), packed


@pytest.mark.parametrize("seed", SEEDS)
def test_relax(seed):
    check_stages(generated_modules.relax_module(seed), relax_passes())


@pytest.mark.parametrize("seed", SEEDS)
def test_tir(seed):
    check_stages(generated_modules.tir_module(seed), tir_passes())
