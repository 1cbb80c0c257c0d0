"""TVM's OpPatternKind, and the kind that FuseOps gives each binding."""

from enum import IntEnum
from functools import lru_cache

from workbench.analysis.dialects.tvmscript.bindings import KERNEL_CALLS, RelaxBindings, op_pattern
from workbench.analysis.graphs.modules import PrintedModule
from workbench.model.ir import PackedFunction


class PatternKind(IntEnum):
    """The values of a PrimFunc's `op_pattern` attribute."""

    ELEMENTWISE = 0
    BROADCAST = 1
    INJECTIVE = 2
    REDUCTION = 3
    OUT_ELEMENTWISE_FUSABLE = 4
    TUPLE = 7
    OPAQUE = 8

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


def kernel_pattern(module: PrintedModule, kernel: str) -> PatternKind | None:
    """None if the module has no such kernel, or it is not annotated."""
    return _pattern(module.functions[kernel]) if kernel in module.functions else None


def binding_patterns(module: PrintedModule, function: RelaxBindings) -> list[PatternKind]:
    """The pattern kind of each binding, as GraphCreator assigns it in TVM's fuse_ops.cc."""
    bindings = function.bindings
    given = function.attributes.get("num_input", "")
    first_weight = int(given) if given.isdecimal() else len(bindings)
    kinds = []
    for binding in bindings:
        kind = None
        if binding.op in KERNEL_CALLS:
            kind = kernel_pattern(module, binding.callee)
        elif binding.kind == "item":
            is_weight = any(
                index >= first_weight and bindings[index].kind == "parameter"
                for index in binding.variables
            )
            kind = None if is_weight else PatternKind.INJECTIVE
        kinds.append(PatternKind.OPAQUE if kind is None or binding.is_nested else kind)
    return kinds


@lru_cache(maxsize=4096)
def _pattern(kernel: PackedFunction) -> PatternKind | None:
    value = op_pattern(kernel.unpacked())
    if value is None:
        return None
    return next((kind for kind in PatternKind if kind == value), PatternKind.OPAQUE)
