"""The Builder's grammar: each kind's fields, what may stand inside it, and what is in scope."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from workbench.model.builder import blueprint
from workbench.model.builder.blueprint import BlueprintNode, Kind, Place

Role = Literal["kernel", "value", "buffer", "size", "loop", "axis"]

DTYPES = ("float32", "float16", "float64", "int8", "int32", "int64", "uint8", "bool")
FUNCTIONS = ("max", "min", "exp", "log", "sqrt", "tanh", "sigmoid", "abs", "floor", "ceil", "pow",
             "if_then_else")  # fmt: skip
"""What a scalar expression may call. The name of a dtype is a cast to it."""


class FieldSpec(NamedTuple):
    """A field of a node. It holds one of `choices`, or text that may use variables of `roles`."""

    name: str
    hint: str
    roles: tuple[Role, ...] = ()
    choices: tuple[str, ...] = ()


class NodeSpec(NamedTuple):
    """The grammar of one kind of node.

    `frame` is the IRBuilder call behind it. Siblings of a lower `rank` come first.
    """

    title: str
    frame: str
    fields: tuple[FieldSpec, ...] = ()
    holds: tuple[Kind, ...] = ()
    rank: int = 3


_NAME = FieldSpec("name", "A name")
_RESULT = FieldSpec("name", "Optional")
_ARRAY = (
    _NAME,
    FieldSpec("shape", "Sizes, such as 4, 8. A name is a symbolic size.", ("size",)),
    FieldSpec("dtype", "", choices=DTYPES),
)
_INDEXES: tuple[Role, ...] = ("loop", "axis", "size")
_SCALARS: tuple[Role, ...] = ("buffer", *_INDEXES)

SPECS: dict[Kind, NodeSpec] = {
    "module": NodeSpec("Module", "I.ir_module", holds=("function", "prim_func")),
    "function": NodeSpec(
        "Relax function",
        "R.function",
        (_NAME, FieldSpec("returns", "By default, the last value", ("value",))),
        ("tensor", "dataflow", "op", "call_tir"),
    ),
    "tensor": NodeSpec("Tensor parameter", "R.arg", _ARRAY, rank=0),
    "dataflow": NodeSpec(
        "Dataflow block",
        "R.dataflow",
        (FieldSpec("outputs", "By default, the last value", ("value",)),),
        ("op", "call_tir"),
    ),
    "op": NodeSpec(
        "Op call",
        "R.emit",
        (
            _RESULT,
            FieldSpec("op", "Such as matmul or nn.relu"),
            FieldSpec("arguments", "Such as x, const(2.0), axis=-1", ("value", "size")),
        ),
    ),
    "call_tir": NodeSpec(
        "PrimFunc call",
        "R.call_tir",
        (
            _RESULT,
            FieldSpec("function", "A PrimFunc of this module", ("kernel",)),
            FieldSpec(
                "arguments",
                "Values for the PrimFunc's first buffers. Its remaining buffers are the results.",
                ("value",),
            ),
        ),
    ),
    "prim_func": NodeSpec(
        "PrimFunc", "T.prim_func", (_NAME,), ("buffer", "alloc", "loop", "block", "store")
    ),
    "buffer": NodeSpec("Buffer parameter", "T.arg", _ARRAY, rank=0),
    "alloc": NodeSpec("Local buffer", "T.sblock_alloc_buffer", _ARRAY, rank=1),
    "loop": NodeSpec(
        "Loop",
        "T.grid",
        (
            FieldSpec("variables", "Such as i, j"),
            FieldSpec("extents", "One for each variable", _INDEXES),
            FieldSpec("kind", "", choices=("serial", "parallel", "vectorized", "unroll")),
        ),
        ("loop", "block", "store"),
    ),
    "block": NodeSpec(
        "Block", "T.sblock", (_NAME,), ("axis", "alloc", "init", "loop", "block", "store")
    ),
    "axis": NodeSpec(
        "Axis",
        "T.axis",
        (
            _NAME,
            FieldSpec("kind", "", choices=("spatial", "reduce")),
            FieldSpec("value", "A loop variable, or an expression", _INDEXES),
            FieldSpec("extent", "By default, that of the loop", ("size",)),
        ),
        rank=0,
    ),
    "init": NodeSpec("Init", "T.init", holds=("store", "loop"), rank=2),
    "store": NodeSpec(
        "Store",
        "T.buffer_store",
        (
            FieldSpec("buffer", "A buffer", ("buffer",)),
            FieldSpec("indices", "Such as vi, vj", _SCALARS),
            FieldSpec("value", "Such as max(A[vi, vj], 0) * 2", _SCALARS),
        ),
    ),
}


class Variable(NamedTuple):
    """A name that is in scope, with its role and the node that binds it."""

    name: str
    role: Role
    node: BlueprintNode


def offered(root: BlueprintNode, place: Place) -> list[Kind]:
    """What may be added inside the node at `place`."""
    node = blueprint.at(root, place)
    kinds = list(SPECS[node.kind].holds) if len(place) < blueprint.MAX_DEPTH else []
    reduces = any(c.kind == "axis" and c.get("kind") == "reduce" for c in node.children)
    if "init" in kinds and (not reduces or any(c.kind == "init" for c in node.children)):
        kinds.remove("init")
    if "call_tir" in kinds and not any(child.kind == "prim_func" for child in root.children):
        kinds.remove("call_tir")
    return kinds


def declared(node: BlueprintNode) -> Iterator[Variable]:
    """The variables that a node declares for the siblings after it."""
    if node.kind in ("tensor", "buffer"):
        yield from (Variable(s, "size", node) for s in node.items("shape") if s.isidentifier())
    if node.kind == "dataflow":
        inside = [variable for child in node.children for variable in declared(child)]
        outputs = node.items("outputs")
        last = [variable for child in node.children[-1:] for variable in declared(child)]
        yield from [v for v in inside if v.name in outputs] if outputs else last
    elif node.get("name") and (role := _ROLES.get(node.kind)):
        yield Variable(node.get("name"), role, node)


_ROLES: dict[Kind, Role] = {
    "tensor": "value",
    "op": "value",
    "call_tir": "value",
    "buffer": "buffer",
    "alloc": "buffer",
    "axis": "axis",
}


def entering(scope: dict[str, Variable], node: BlueprintNode) -> dict[str, Variable]:
    """The variables at the start of a node's body. A block sees outer loops through axes only."""
    if node.kind == "block":
        return {name: v for name, v in scope.items() if v.role not in ("loop", "axis")}
    own = node.items("variables") if node.kind == "loop" else []
    return scope | {name: Variable(name, "loop", node) for name in own}


def kernels(root: BlueprintNode) -> dict[str, Variable]:
    found = (node for node in root.children if node.kind == "prim_func")
    return {node.get("name"): Variable(node.get("name"), "kernel", node) for node in found}


def variables(root: BlueprintNode, place: Place, inside: bool = False) -> dict[str, Variable]:
    """What the node at `place` can use; or, `inside`, what the end of its body can."""
    nodes = blueprint.lineage(root, place)
    if nodes[-1].kind == "axis":
        return variables(root, place[:-1])
    scope: dict[str, Variable] = {}
    for node, index in zip(nodes, (*place, *([None] if inside else [])), strict=False):
        scope = entering(scope, node)
        scope |= {v.name: v for child in node.children[:index] for v in declared(child)}
    return scope


def usable(root: BlueprintNode, place: Place, field: FieldSpec) -> dict[str, Variable]:
    """The variables that a field of the node at `place` may use."""
    if "kernel" in field.roles:
        return kernels(root)
    scope = variables(root, place, inside=field.name in ("returns", "outputs"))
    if field.name == "outputs":
        scope = {name: v for name, v in scope.items() if name not in variables(root, place)}
    return {name: variable for name, variable in scope.items() if variable.role in field.roles}


def summary(node: BlueprintNode) -> str:
    """A node in a line, much as TVMScript would have it."""
    get, named = node.get, f"{node.get('name')} = " if node.get("name") else ""
    match node.kind:
        case "tensor" | "buffer" | "alloc":
            return f"{get('name')}: {get('dtype') or DTYPES[0]}[{', '.join(node.items('shape'))}]"
        case "op" | "call_tir":
            return f"{named}{get('op') or get('function')}({get('arguments')})"
        case "loop":
            kind = "grid" if get("kind") in ("", "serial") else get("kind")
            return f"for {get('variables')} in {kind}({get('extents')})"
        case "axis":
            return f"{named}{get('kind') or 'spatial'}({get('value')})"
        case "store":
            return f"{get('buffer')}[{get('indices')}] = {get('value')}"
    return get("name") or get("outputs")
