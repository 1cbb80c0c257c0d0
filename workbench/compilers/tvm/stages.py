"""How far a module has been lowered, and so which of TVM's stock passes it still needs.

Each rule pairs a stock pass with the sign that it has work to do. Lowering resumes at the first
whose sign shows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import tvm
import tvm_ffi
from tvm import relax, s_tir, tirx

from workbench.compilers.tvm.evaluation.lowering import has_lowered_shapes

_RUN_BY_THE_VM = (
    "null_value",
    "call_builtin_with_ctx",
    "vm.alloc_storage",
    "vm.alloc_tensor",
    "vm.kill_object",
)
_NOT_LEGALIZED = (
    *("call_", "builtin.", "memory.", "vm.", "invoke_", "make_closure", "null_value", "shape_of"),
    *("tensor_to_shape", "to_vdevice", "print", "assert_op", "unique", "nonzero"),
    # LegalizeOps would turn it into a kernel, but RewriteDataflowReshape has just made it from one.
    "reshape",
)
_SHAPE_LOWERING = ("ComputePrimValue", "VMShapeLower")
_SCHEDULING = "ApplyDefaultSchedule"


class Stock(NamedTuple):
    """A pass of a stock pipeline, under its factory's name."""

    label: str
    native: Any


def remaining_for_relax(module: Any, stock: Sequence[Stock]) -> list[Stock]:
    functions = [f for f in module.functions.values() if isinstance(f, relax.Function)]
    called = [call.op for call in _within(functions, relax.Call)]
    names = {str(op.name) for op in called if isinstance(op, tvm.ir.Op)}
    ops = {name.removeprefix("relax.") for name in names if name.startswith("relax.")}
    has_dataflow = bool(_within(functions, relax.DataflowBlock))
    shapes_lowered = has_lowered_shapes(module)

    def uses(*prefixes: str) -> bool:
        return any(op.startswith(prefixes) for op in ops)

    signs = {
        stock[0].label: not all(op.startswith(_NOT_LEGALIZED) for op in ops),
        "RewriteDataflowReshape": has_dataflow and not uses("reshape"),
        "ToNonDataflow": has_dataflow,
        "RemovePurityChecking": any(
            f.is_pure and not f.attrs.get("relax.force_pure") for f in functions
        ),
        "CallTIRRewrite": uses("call_tir", "call_dps_packed"),
        "StaticPlanBlockMemory": uses("builtin.alloc_") and not uses("memory.alloc_", "vm.alloc_"),
        "LowerAllocTensor": uses("builtin.alloc_"),
        "KillAfterLastUse": uses("memory.alloc_") and not uses("memory.kill_"),
        "LowerRuntimeBuiltin": not ops.issubset(_RUN_BY_THE_VM),
        "ComputePrimValue": not shapes_lowered,
        "AttachGlobalSymbol": any(not _symbol(f) for f in module.functions.values()),
    }
    left = [
        p for p in _resumed(stock, signs) if not (shapes_lowered and p.label in _SHAPE_LOWERING)
    ]
    # Only a GPU's pipeline schedules, and a kernel cannot run there without.
    scheduling = [p for p in stock if p.label == _SCHEDULING and p not in left]
    return scheduling + left if any(map(_is_unscheduled, module.functions.values())) else left


def remaining_for_tir(module: Any, stock: Sequence[Stock], ran: Sequence[str]) -> list[Stock]:
    """`ran` are the labels of the steps before. Between blocks and the packed API the IR shows
    too little of its past, so a pipeline that ends part way through the stock one is taken up
    at that very pass.
    """
    labels = [p.label for p in stock]
    shared = max(n for n in range(len(stock) + 1) if not n or list(ran[-n:]) == labels[:n])
    functions = unfinished(module)
    if shared and (functions or "MakePackedAPI" in labels[:shared]):
        return list(stock[shared:])
    loops = _within(functions, tirx.For)
    signs = {
        stock[0].label: any("target" not in f.attrs for f in functions)
        or bool(_within(functions, s_tir.SBlock))
        or any(loop.kind == tirx.ForKind.THREAD_BINDING for loop in loops),
        "FlattenBuffer": bool(functions),
    }
    return _resumed(stock, signs)


def unfinished(module: Any) -> list[Any]:
    """The PrimFuncs that are still to be packed. Private ones never are, so they count only in
    a module that has no other kind.
    """
    functions = list(module.functions.values())
    public = [function for function in functions if _symbol(function)]
    return [function for function in public or functions if not is_final(function)]


def is_final(function: Any) -> bool:
    """Whether it has its calling convention: it is packed, or split off as a device's kernel."""
    return bool(function.attrs.get("calling_conv", 0))


def _resumed(stock: Sequence[Stock], signs: dict[str, bool]) -> list[Stock]:
    start = next((n for n, p in enumerate(stock) if signs.get(p.label)), len(stock))
    return list(stock[start:])


def _is_unscheduled(function: Any) -> bool:
    return (
        isinstance(function, tirx.PrimFunc)
        and not function.attrs.get("tirx.is_scheduled")
        and bool(_within(function, s_tir.SBlock))
    )


def _symbol(function: Any) -> Any:
    return function.attrs.get("global_symbol") if function.attrs else None


def _within(node: Any, kind: type) -> list[Any]:
    found: list[Any] = []
    tvm_ffi.structural_walk(node, (kind, found.append))
    return found
