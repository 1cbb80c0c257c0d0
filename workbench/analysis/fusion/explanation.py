"""Each edge between two calls in the input of FuseOps: whether it fused, and if not, why."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial

from msgspec import Struct

from workbench.analysis.dialects.tvmscript.bindings import (
    KERNEL_CALLS,
    RelaxBinding,
    RelaxBindings,
    read_bindings,
)
from workbench.analysis.fusion.groups import sites_after
from workbench.analysis.fusion.partitioner import RulePartition
from workbench.analysis.fusion.patterns import binding_patterns, kernel_pattern
from workbench.analysis.fusion.reasons import FusionReason, ReasonCode, ReasonFinder, described
from workbench.analysis.graphs.modules import PrintedModule
from workbench.model.errors import UserError
from workbench.model.fuse_ops import FuseOpsSettings
from workbench.model.ir import PackedFunction


class FusionCall(Struct, frozen=True):
    """One call in the input of FuseOps. `pattern` is None unless it calls an annotated kernel.

    Calls with the same `group`, from 1, were fused into one call of `fused_function`, which
    stands at `line_after` of the output.
    """

    name: str
    line: int
    title: str
    pattern: str | None
    group: int | None
    fused_function: str | None
    line_after: int | None


class FusionEdge(Struct, frozen=True):
    """A value that one call gives to another. `via` has the lines of the bindings between them."""

    producer: FusionCall
    consumer: FusionCall
    via: tuple[int, ...]
    reason: ReasonCode | None
    message: str
    guess: bool = False


class FunctionFusion(Struct, frozen=True):
    """The calls of one function and the edges between them, with what FuseOps made of each."""

    calls: list[FusionCall] = []
    edges: list[FusionEdge] = []


def explain_function(
    before: PrintedModule, after: PrintedModule, name: str, settings: FuseOpsSettings
) -> FunctionFusion:
    """Explain each edge of a function. The result is empty unless it is a Relax function."""
    function = _bindings(before, name)
    if function is None:
        return FunctionFusion()
    bindings = function.bindings
    calls = _calls(before, after, name, bindings)
    partition = RulePartition(bindings, binding_patterns(before, function), settings.max_depth)
    finder = ReasonFinder(before, bindings, partition, settings)
    chains = list(_chains(bindings))
    is_left_alone = function.is_primitive or "Codegen" in function.attributes

    def is_fused(chain: list[int]) -> bool:
        group = calls[chain[0]].group
        return group is not None and group == calls[chain[-1]].group

    def is_dropped(chain: list[int]) -> bool:
        return calls[chain[0]].line_after is None or calls[chain[-1]].line_after is None

    rules_hold = all(
        is_fused(chain) == (partition.root(chain[0]) == partition.root(chain[-1]))
        for chain in chains
        if not is_dropped(chain)
    )
    edges = []
    for chain in chains:
        producer, consumer = calls[chain[0]], calls[chain[-1]]
        via = tuple(bindings[index].line for index in chain[1:-1])
        if is_fused(chain):
            message = f"Fused into {producer.fused_function}."
            edges.append(FusionEdge(producer, consumer, via, None, message))
            continue
        if is_left_alone:
            message = f"An earlier pass made {name} as one group, and FuseOps leaves it as it is."
            reason = FusionReason("already-fused", message)
        elif is_dropped(chain):
            message = f"Nothing needs {described(bindings[chain[-1]])}, so FuseOps dropped it."
            reason = FusionReason("dead-code", message)
        else:
            reason = finder.reason(chain)
        guess = reason.by_rules and not rules_hold
        message = f"This is a guess. {reason.message}" if guess else reason.message
        edges.append(FusionEdge(producer, consumer, via, reason.code, message, guess))
    return FunctionFusion(list(calls.values()), edges)


def _calls(
    before: PrintedModule, after: PrintedModule, name: str, bindings: list[RelaxBinding]
) -> dict[int, FusionCall]:
    output = _bindings(after, name)
    if output is None:
        raise UserError(f"The output of FuseOps has no readable function {name}.")
    sites = sites_after(name, partial(_bindings, before), partial(_bindings, after))
    own = {index: binding for index, binding in enumerate(bindings) if binding.kind == "call"}
    fused = Counter(sites[index][0] for index in own if index in sites and sites[index][1])
    groups = {site: number for number, site in enumerate(fused, 1)}
    calls = {}
    for index, binding in own.items():
        site = sites[index][0] if index in sites else None
        kind = kernel_pattern(before, binding.callee) if binding.op in KERNEL_CALLS else None
        holder = None if site is None else output.bindings[site]
        calls[index] = FusionCall(
            name=binding.name,
            line=binding.line,
            title=binding.callee or binding.op,
            pattern=None if kind is None else kind.label,
            group=None if site is None else groups.get(site),
            fused_function=holder.callee if holder and site in groups else None,
            line_after=holder.line if holder else None,
        )
    return calls


def _chains(bindings: list[RelaxBinding]) -> Iterator[list[int]]:
    """For each pair of a producing and a consuming call, the shortest path of bindings."""
    for consumer, binding in enumerate(bindings):
        if binding.kind != "call":
            continue
        # Each path goes with the items that are still to be taken from its first binding.
        queue: list[tuple[list[int], tuple[int, ...]]] = [
            ([source, consumer], ()) for source in binding.variables
        ]
        seen = set()
        for path, items in queue:
            first = bindings[path[0]]
            key = path[0], () if first.kind == "call" else items
            if key in seen:
                continue
            seen.add(key)
            if first.kind == "call":
                yield path
            elif first.kind == "tuple" and items:
                fields = first.arguments[items[-1] : items[-1] + 1]
                queue += [([i, *path], items[:-1]) for i in fields if i is not None]
            elif first.kind != "other":
                wanted = (*items, first.item) if first.kind == "item" else items
                queue += [([i, *path], wanted) for i in first.variables]


def _bindings(module: PrintedModule, name: str) -> RelaxBindings | None:
    try:
        return _read(module.functions[name]) if name in module.functions else None
    except (SyntaxError, RecursionError, MemoryError):
        raise UserError(f"The printed text of {name} cannot be read.") from None


@lru_cache(maxsize=512)
def _read(packed: PackedFunction) -> RelaxBindings | None:
    return read_bindings(packed.unpacked())
