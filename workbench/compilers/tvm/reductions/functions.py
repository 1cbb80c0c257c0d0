"""Drops functions that nothing calls, with all that only they need."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions.editing import chunks, reachable_from, roots


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    names = list(roots(module))
    for dropped in chunks(names):
        if kept := set(names).difference(dropped):
            yield partial(reachable_from, module, kept)
