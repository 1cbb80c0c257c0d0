"""Drops attributes of the module and of its Relax functions, which may hold weights."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from tvm import relax

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions.editing import roots, with_function

_NEEDED = ("global_symbol", "tir_var_upper_bound", "tir_var_lower_bound")


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    for key in sorted(module.attrs.keys()):
        yield partial(module.without_attr, key)
    for name, function in roots(module, relax.Function).items():
        for key in sorted(set(function.attrs.keys()).difference(_NEEDED)):
            yield partial(_without, module, name, key)


def _without(module: Any, name: str, key: str) -> Any:
    return with_function(module, name, module[name].without_attr(key))
