"""Makes a module of one kernel, or of one Relax function, that others called."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    callers = editing.roots(module)
    for name, function in editing.functions_of(module).items():
        if name in callers:
            continue
        # A Relax function of one op reads no better than its call.
        if not isinstance(function, relax.Function) or _binding_count(function) > 1:
            yield partial(_alone, module, name)


def _binding_count(function: Any) -> int:
    return len(editing.nodes_of(function, relax.Binding))


def _alone(module: Any, name: str) -> Any:
    part = editing.reachable_from(module, [name])
    part[name] = part[name].with_attr("global_symbol", name)
    return part
