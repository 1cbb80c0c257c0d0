"""Reads the iterators and accesses of a kernel's blocks, for the rules to decide on."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import tvm
import tvm_ffi
from tvm import s_tir, tirx

from workbench.cpu.processor import estimate, static

_VECTOR_DTYPES = frozenset(
    {"float16", "float32", "float64"}
    | {f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
)

_VECTOR_CALLS = frozenset(
    {"prim.ceil", "prim.if_then_else"}
    | {f"tirx.{name}" for name in ("cos", "erf", "exp", "fabs", "floor", "isnan", "log", "pow")}
    | {f"tirx.{name}" for name in ("nearbyint", "round", "rsqrt", "sigmoid", "sin", "sqrt")}
    | {"tirx.tanh", "tirx.trunc"}
)
"""TVM's LLVM back end fails on vectors of some others, such as `sinh`."""


class Declined(Exception):
    """A rule's refusal of a kernel. The message says why."""


class BlockAxis(NamedTuple):
    """An iterator of a block, with the loop that it is bound to."""

    var: Any
    extent: Any
    loop: Any


@dataclass(frozen=True, eq=False)
class KernelBlock:
    """A block alone in its loop nest. `spatial` and `reduced` leave out axes of extent 1."""

    handle: Any
    node: Any
    spatial: list[BlockAxis]
    reduced: list[BlockAxis]
    unit_loops: list[Any]
    unit_reduction_loops: list[Any]
    stores: list[Any]
    loads: list[Any]
    """All but those of the block's own result."""

    @property
    def dtype(self) -> str:
        return str(self.stores[0].buffer.dtype)

    @property
    def reduction_loops(self) -> list[Any]:
        return [*self.unit_reduction_loops, *(axis.loop for axis in self.reduced)]

    @property
    def size(self) -> int:
        """The estimated number of iterations."""
        return estimate(*(axis.extent for axis in self.spatial + self.reduced))

    @property
    def vectorizable(self) -> bool:
        buffers = [load.source for load in self.loads] + [store.buffer for store in self.stores]
        calls = {call.op.name for call in nodes(self.node.body, tvm.ir.Call)}
        return calls <= _VECTOR_CALLS and all(str(b.dtype) in _VECTOR_DTYPES for b in buffers)

    def loads_from(self, producer: "KernelBlock") -> list[Any]:
        written = [store.buffer for store in producer.stores]
        return [load for load in self.loads if any(map(load.source.same_as, written))]

    def reduces_rows(self) -> bool:
        """Whether the innermost reduction runs along memory in everything that it reads."""
        if not self.reduced:
            return False
        var = self.reduced[-1].var
        along = [load for load in self.loads if uses(load.indices, var)]
        windows = self.spatial and any(
            uses(last_index(load), self.spatial[-1].var) for load in along
        )
        return bool(along) and not windows and all(runs_along(load, var) for load in along)


def nodes(root: Any, kind: Any) -> list[Any]:
    """Every node of a type in an expression or statement."""
    found: list[Any] = []
    tvm_ffi.structural_walk(root, (kind, found.append))
    return found


def uses(root: Any, var: Any) -> bool:
    return any(map(var.same_as, nodes(root, tirx.Var)))


def indices(access: Any) -> list[Any]:
    """The indices of a load or a store, without those of axes of extent 1."""
    buffer = access.buffer if isinstance(access, tirx.BufferStore) else access.source
    return [i for i, size in zip(access.indices, buffer.shape, strict=True) if static(size) != 1]


def last_index(access: Any) -> list[Any]:
    return indices(access)[-1:]


def runs_along(access: Any, var: Any) -> bool:
    """Whether the iterator moves the access along the innermost axis of its buffer."""
    return uses(last_index(access), var)


def is_indexed_by(found: list[Any], axes: list[BlockAxis]) -> bool:
    """Whether the indices are exactly these iterators."""
    return len(found) == len(axes) and all(
        axis.var.same_as(index) for axis, index in zip(axes, found, strict=True)
    )


def read_blocks(sch: Any) -> list[KernelBlock]:
    """The blocks under the root, in order. Declines a kernel that is not a list of plain nests."""
    body = sch.mod["main"].body
    if not isinstance(body, s_tir.SBlockRealize) or body.block.iter_vars:
        raise Declined("The kernel has no root block.")
    root = body.block
    nests = list(root.body.seq) if isinstance(root.body, tirx.SeqStmt) else [root.body]
    bindings = [_loop_nest(nest) for nest in nests]
    handles = sch.get_child_blocks(sch.get_sblock(root.name_hint))
    blocks = [_read(sch, handle, *nest) for handle, nest in zip(handles, bindings, strict=True)]
    written = [store.buffer for block in blocks for store in block.stores]
    if len(set(written)) < len(written):
        raise Declined("A buffer is written in more than one place.")
    for position, block in enumerate(blocks):
        if any(block.loads_from(later) for later in blocks[position + 1 :]):
            raise Declined("A buffer is read before it is written.")
    return blocks


def _loop_nest(statement: Any) -> tuple[list[Any], Any]:
    loops: list[Any] = []
    while isinstance(statement, tirx.For):
        if statement.kind != tirx.ForKind.SERIAL or statement.annotations:
            raise Declined("The kernel is already scheduled.")
        if static(statement.min) != 0 or any(uses(statement.extent, o.loop_var) for o in loops):
            raise Declined("The range of a loop does not start at 0, or depends on another loop.")
        loops.append(statement)
        statement = statement.body
    if not isinstance(statement, s_tir.SBlockRealize) or static(statement.predicate) != 1:
        raise Declined("A loop nest holds something other than one unconditional block.")
    return loops, statement


def _read(sch: Any, handle: Any, loops: list[Any], realize: Any) -> KernelBlock:
    node = realize.block
    stores = _stores(node)
    handles = sch.get_loops(handle)
    pairs = list(zip(loops, handles, strict=True))
    moving = [(loop, rv) for loop, rv in pairs if static(loop.extent) != 1]
    bound = [
        (iterator, value)
        for iterator, value in zip(node.iter_vars, realize.iter_values, strict=True)
        if static(iterator.dom.extent) != 1
    ]
    if len(bound) != len(moving):
        raise Declined("The loops of a block are not its iterators.")
    axes: dict[int, list[BlockAxis]] = {tirx.IterVar.DataPar: [], tirx.IterVar.CommReduce: []}
    for (iterator, value), (loop, rv) in zip(bound, moving, strict=True):
        if not loop.loop_var.same_as(value) or iterator.iter_type not in axes:
            raise Declined("The loops of a block are not its spatial and reduction iterators.")
        axes[iterator.iter_type].append(BlockAxis(iterator.var, loop.extent, rv))
    spatial, reduced = axes.values()
    if not all(is_indexed_by(indices(store), spatial) for store in stores):
        raise Declined("A block does not write one element for each value of its iterators.")

    loads = []
    for load in nodes(node.body, tvm.ir.TensorLoad):
        if not any(load.source.same_as(store.buffer) for store in stores):
            loads.append(load)
        elif node.init is None or not is_indexed_by(indices(load), spatial):
            raise Declined("A block reads its own result, and is not a reduction.")
    if reduced and node.init is None:
        raise Declined("A reduction has no initial value.")
    reducing = [
        value
        for iterator, value in zip(node.iter_vars, realize.iter_values, strict=True)
        if iterator.iter_type == tirx.IterVar.CommReduce
    ]
    units = [(loop.loop_var, rv) for loop, rv in pairs if static(loop.extent) == 1]
    return KernelBlock(
        handle=handle,
        node=node,
        spatial=spatial,
        reduced=reduced,
        unit_loops=[rv for var, rv in units if not uses(reducing, var)],
        unit_reduction_loops=[rv for var, rv in units if uses(reducing, var)],
        stores=stores,
        loads=loads,
    )


def _stores(node: Any) -> list[Any]:
    """A reduction of several values, such as argmax, binds them and then stores them."""
    body = list(node.body.seq) if isinstance(node.body, tirx.SeqStmt) else [node.body]
    stores = [statement for statement in body if isinstance(statement, tirx.BufferStore)]
    plain = all(isinstance(statement, tirx.BufferStore | tirx.Bind) for statement in body)
    if not stores or not plain or node.match_buffers or node.alloc_buffers:
        raise Declined("A block does more than store values.")
    for call in nodes(node.body, tvm.ir.Call):
        effect = call.op.get_attr("TCallEffectKind") if isinstance(call.op, tvm.ir.Op) else None
        if effect is None or int(effect) > tirx.CallEffectKind.Pure.value:
            raise Declined("A block calls a function that may have side effects.")
    return stores
