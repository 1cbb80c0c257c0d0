"""Drops statements from the sequences in a kernel."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tvm import tirx

from workbench.compilers.abilities.reducing import Edit
from workbench.compilers.tvm.reductions import editing
from workbench.compilers.tvm.reductions.initialization import SkippableStatements


def edits(module: Any, executed: bool) -> Iterator[Edit]:
    entries = editing.roots(module)
    for name, kernel in editing.functions_of(module, tirx.PrimFunc).items():
        skippable = SkippableStatements(kernel, is_entry=name in entries)
        for sequence in editing.nodes_of(kernel, tirx.SeqStmt):
            statements = list(sequence.seq)
            free = [n for n, each in enumerate(statements) if not executed or each in skippable]
            for dropped in editing.chunks(free):
                if len(dropped) < len(statements):
                    yield partial(_without, module, name, sequence, dropped)


def _without(module: Any, name: str, sequence: Any, dropped: Sequence[int]) -> Any:
    kept = [statement for n, statement in enumerate(sequence.seq) if n not in dropped]
    rest = tirx.SeqStmt(kept) if len(kept) > 1 else kept[0]
    return editing.with_function(module, name, editing.replaced(module[name], sequence, rest))
