"""Writes a blueprint as an IRBuilder program, and remembers which node each line came from."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workbench.compilers.tvm.blueprints import terms
from workbench.model import wording
from workbench.model.builder import scopes
from workbench.model.builder.blueprint import BlueprintNode, Kind, Place
from workbench.model.builder.scopes import SPECS, Variable
from workbench.model.errors import UserError

_HEADER = '''"""Builds a module with TVM's IRBuilder."""

from tvm import relax, tirx
from tvm.script.ir_builder import IRBuilder
from tvm.script.ir_builder import ir as I
from tvm.script.ir_builder import relax as R
from tvm.script.ir_builder import tirx as T


def build():
    with IRBuilder() as ib, I.ir_module() as module:'''

_FOOTER = """    return ib.get()


mod = build()

if __name__ == "__main__":
    print(mod.script())
"""

Scope = dict[str, Variable]


class BlueprintError(Exception):
    """An error in one node of a blueprint."""

    def __init__(self, message: str, place: Place) -> None:
        super().__init__(message)
        self.place = place


class BlueprintWriter:
    """A writer of a blueprint as an IRBuilder program.

    It raises BlueprintError for the mistakes that show without building.
    """

    def __init__(self, root: BlueprintNode) -> None:
        self._root = root
        self._lines: list[tuple[str, Place]] = [(line, ()) for line in _HEADER.split("\n")]
        self._place: Place = ()
        self._indent = 2
        self._outer: list[Scope] = []
        self._functions: set[str] = set()
        self._last: list[str] = []
        """The Python variable of the latest Relax value, if there is one."""
        self._writers: dict[Kind, Callable[[BlueprintNode, Scope], None]] = {
            "function": self._function,
            "tensor": self._parameter,
            "dataflow": self._dataflow,
            "op": self._op,
            "call_tir": self._call_tir,
            "prim_func": self._prim_func,
            "buffer": self._parameter,
            "alloc": self._alloc,
            "loop": self._loop,
            "block": self._block,
            "axis": self._axis,
            "init": self._init,
            "store": self._store,
        }
        try:
            if root.kind != "module":
                raise UserError("The outermost scope must be a module.")
            self._body(root, {})
        except UserError as error:
            raise BlueprintError(str(error), self._place) from None
        self.program = "\n".join([*(line for line, _ in self._lines), _FOOTER])

    def place_of(self, line: int | None) -> Place:
        return self._lines[line - 1][1] if line and line <= len(self._lines) else ()

    def _write(self, text: str) -> None:
        self._lines.append(("    " * self._indent + text, self._place))

    @contextmanager
    def _frame(self, opening: str) -> Iterator[None]:
        self._write(f"with {opening}:")
        self._indent += 1
        yield
        self._indent -= 1

    def _body(self, node: BlueprintNode, scope: Scope) -> Scope:
        """Write a node's children, and give what is in scope after them."""
        place, inner = self._place, dict(scopes.entering(scope, node))
        self._outer.append(scope)
        # PrimFuncs go first, so that any function can call them.
        for index, child in sorted(enumerate(node.children), key=lambda c: c[1].kind == "function"):
            self._place = (*place, index)
            if child.kind not in SPECS[node.kind].holds:
                raise UserError(f"{SPECS[node.kind].title} cannot hold {SPECS[child.kind].title}.")
            self._writers[child.kind](child, inner)
            inner |= {variable.name: variable for variable in scopes.declared(child)}
        self._place = place
        self._outer.pop()
        if not node.children and node.kind in ("module", "block", "init"):
            self._write("pass")
        return inner

    def _new(self, name: str, scope: Scope) -> str:
        """Declare a name.

        Python has one scope for a whole function, so it may not shadow another.
        """
        if any(name in known for known in (scope, *self._outer)):
            raise UserError(f"The name {name} is taken here. Choose another.")
        return terms.identifier(name)

    def _bind(self, node: BlueprintNode, scope: Scope, value: str) -> str:
        variable = self._new(node.get("name"), scope)
        self._write(f"{variable} = ib.name({node.get('name')!r}, {value})")
        return variable

    def _name_function(self, node: BlueprintNode, dialect: str) -> None:
        name = node.get("name")
        terms.identifier(name)
        if name in self._functions:
            raise UserError(f"The module already has a function called {name}.")
        self._functions.add(name)
        self._write(f"{dialect}.func_name({name!r})")

    def _function(self, node: BlueprintNode, scope: Scope) -> None:
        self._last = []
        with self._frame("R.function()"):
            self._name_function(node, "R")
            inner = self._body(node, scope)
            results = [
                terms.variable(n, inner, "value") for n in node.items("returns")
            ] or self._last
            joined = ", ".join(results)
            self._write(
                f"R.func_ret_value({joined if len(results) == 1 else f'relax.Tuple([{joined}])'})"
            )

    def _parameter(self, node: BlueprintNode, scope: Scope) -> None:
        own = {v.name: v for v in scopes.declared(node) if v.role == "size" and v.name not in scope}
        for name in own:
            self._write(f"{terms.identifier(name)} = tirx.Var({name!r}, 'int64')")
        array, name = _array(node, scope | own), node.get("name")
        variable = self._new(name, scope | own)
        if node.kind == "buffer":
            self._write(f"{variable} = T.arg({name!r}, T.Buffer({array}))")
        else:
            self._write(f"{variable} = R.arg({name!r}, relax.TensorType({array}))")
            self._last = [variable]

    def _dataflow(self, node: BlueprintNode, scope: Scope) -> None:
        if not node.children:
            return
        with self._frame("R.dataflow() as block"):
            inner = {k: v for k, v in self._body(node, scope).items() if k not in scope}
            names = dict.fromkeys(node.items("outputs"))
            outputs = [terms.variable(name, inner, "value") for name in names] or self._last
            self._write(f"R.output({', '.join(outputs)})")
        self._write(f"[{', '.join(outputs)}] = block.output_vars")
        self._last = outputs[-1:]

    def _emit(self, node: BlueprintNode, scope: Scope, call: str) -> None:
        if node.get("name"):
            self._last = [self._bind(node, scope, f"R.emit({call})")]
        else:
            self._write(f"_ = R.emit({call})")
            self._last = ["_"]

    def _op(self, node: BlueprintNode, scope: Scope) -> None:
        operator = terms.operator(node.get("op"))
        arguments = ", ".join(terms.arguments(node.get("arguments"), scope))
        self._emit(node, scope, f"{operator}({arguments})")

    def _call_tir(self, node: BlueprintNode, scope: Scope) -> None:
        name, kernels = node.get("function"), scopes.kernels(self._root)
        terms.variable(name, kernels, "kernel")
        inputs = terms.arguments(node.get("arguments"), scope)
        buffers = [child for child in kernels[name].node.children if child.kind == "buffer"]
        if len(inputs) >= len(buffers):
            has = wording.plural(len(buffers), "buffer")
            raise UserError(
                f"{name} has {has}, so {len(inputs)} inputs leave no buffer for a result."
            )
        results = ", ".join(f"relax.TensorType({_array(b, scope)})" for b in buffers[len(inputs) :])
        call = f"R.call_tir(module.global_vars[{name!r}], [{', '.join(inputs)}], [{results}])"
        self._emit(node, scope, call)

    def _prim_func(self, node: BlueprintNode, scope: Scope) -> None:
        with self._frame("T.prim_func(s_tir=True)"):
            self._name_function(node, "T")
            self._body(node, scope)

    def _alloc(self, node: BlueprintNode, scope: Scope) -> None:
        self._bind(node, scope, f"T.sblock_alloc_buffer({_array(node, scope)})")

    def _loop(self, node: BlueprintNode, scope: Scope) -> None:
        names, extents = node.items("variables"), terms.scalars(node.get("extents"), scope)
        kind = _chosen(node, "kind")
        if not names or len(set(names)) != len(extents) or len(names) != len(extents):
            raise UserError("A loop needs variables of different names, and an extent for each.")
        if kind != "serial" and len(names) > 1:
            raise UserError(
                f"A loop of the kind {kind} has one variable. Use a nested loop for each variable."
            )
        listed = ", ".join(self._new(name, scope) for name in names)
        sizes = ", ".join(map(_wide, extents))
        with self._frame(
            f"T.grid({sizes}) as ({listed})" if names[1:] else f"T.{kind}({sizes}) as {listed}"
        ):
            self._write(f"ib.name_many({names!r}, [{listed}])")
            self._body(node, scope)

    def _block(self, node: BlueprintNode, scope: Scope) -> None:
        terms.identifier(node.get("name"))
        with self._frame(f"T.sblock({node.get('name')!r})"):
            self._body(node, scope)

    def _axis(self, node: BlueprintNode, scope: Scope) -> None:
        outer = self._outer[-1]
        kind, value = _chosen(node, "kind"), terms.scalar(node.get("value"), outer)
        loop = outer.get(node.get("value"))
        if node.get("extent"):
            extent = _wide(terms.scalar(node.get("extent"), outer))
            self._bind(node, scope, f"T.axis.{kind}({extent}, {_wide(value)})")
        elif loop and loop.role == "loop":
            self._bind(node, scope, f"T.axis.remap({kind[0].upper()!r}, [{value}])")
        else:
            raise UserError("Give the axis an extent, since its value is not a loop variable.")

    def _init(self, node: BlueprintNode, scope: Scope) -> None:
        with self._frame("T.init()"):
            self._body(node, scope)

    def _store(self, node: BlueprintNode, scope: Scope) -> None:
        indices = terms.scalars(node.get("indices"), scope)
        buffer = terms.buffer(node.get("buffer"), scope, len(indices))
        value = terms.scalar(node.get("value"), scope)
        self._write(f"T.buffer_store({buffer}, {value}, [{', '.join(indices)}])")


def _chosen(node: BlueprintNode, name: str) -> str:
    field = next(field for field in SPECS[node.kind].fields if field.name == name)
    return terms.choice(node.get(name), field.choices)


def _wide(size: str) -> str:
    """Spell a size as int64.

    Relax's shapes are int64, and fusion refuses a PrimFunc whose shapes are not.
    """
    return f"T.int64({size})" if size.isdecimal() else size


def _array(node: BlueprintNode, scope: Scope) -> str:
    """The arguments for a tensor's type or a buffer: its shape and its dtype."""
    sizes = [
        str(int(size))
        if size.isdecimal() and len(size) < 19
        else terms.variable(size, scope, "size")
        for size in node.items("shape")
    ]
    listed = ", ".join(sizes if node.kind == "tensor" else map(_wide, sizes))
    return f"[{listed}], {_chosen(node, 'dtype')!r}"
