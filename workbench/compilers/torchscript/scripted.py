"""What passes work on, and how PyTorch's own are called. Exported scripts hold a copy of this."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import torch

from workbench import jit


class Argument(NamedTuple):
    """A parameter of the graph, and its example: a tensor's `shape`, or a `fixed` value.

    `fixed` holds that one value, or nothing. An example's integers are all `below` a bound.
    """

    name: str
    type: str
    dtype: str = ""
    shape: tuple[int, ...] | None = None
    fixed: tuple[Any, ...] = ()
    below: int | None = None


@dataclass(eq=False)
class Scripted:
    """A function's graph; or a module's `forward`, with the `owner` that holds its state.

    Copies share their owner, so only its `forward` is ever changed, and that is never read.
    `eager` is the Python object that was scripted, and `variable` its name in the source.
    """

    name: str
    graph: Any
    owner: Any = None
    arguments: tuple[Argument, ...] = ()
    eager: Any = None
    variable: str | None = None

    def __repr__(self) -> str:
        return str(self.graph.str(print_source_ranges=False))

    def copy(self) -> "Scripted":
        try:
            return replace(self, graph=self.graph.copy())
        except RuntimeError:
            return replace(self, graph=_copy_ill_formed(self.graph))

    def installed(self) -> Any:
        """The owner, with the graph as its `forward` until the next call on any copy."""
        if self.owner is None:
            raise TypeError(f"this pass works on a module, and {self.name} is a function")
        body = self.owner._get_method("forward").graph
        for index in reversed(range(len(list(body.outputs())))):
            body.eraseOutput(index)
        for node in reversed(list(body.nodes())):
            node.destroy()
        for index in reversed(range(len(list(body.inputs())))):
            body.eraseInput(index)
        inputs = [body.addInput() for _ in self.graph.inputs()]
        for new, old in zip(inputs, self.graph.inputs(), strict=True):
            new.copyMetadata(old)
        for result in body.insertGraph(self.graph, inputs):
            body.registerOutput(result)
        return self.owner

    def adopt(self, owner: Any) -> None:
        self.owner, self.graph = owner, owner._get_method("forward").graph.copy()

    def function(self) -> Any:
        """The graph as a callable, which takes the owner first if there is one."""
        return torch._C._create_function_from_graph(self.name, self.graph.copy())

    def archive(self) -> bytes:
        """What `torch.jit.save` would write."""
        saved = self.function() if self.owner is None else self.installed()
        return bytes(saved.save_to_buffer())

    def examples(self) -> tuple[Any, ...]:
        """A value for each input of the graph."""
        values = [] if self.owner is None else [self.owner]
        for argument in self.arguments:
            if argument.fixed:
                values += argument.fixed
            elif argument.type != "Tensor":
                values.append(1)
            elif argument.shape is None:
                raise ValueError(f"this pass needs the shape of the input {argument.name}")
            else:
                values.append(torch.zeros(argument.shape, dtype=getattr(torch, argument.dtype)))
        return tuple(values)


def _copy_ill_formed(graph: Any) -> Any:
    """PyTorch copies no graph that uses a value out of its scope, so tie the uses up last."""
    made, stand_ins = torch.Graph(), {}

    def stand_in(value: Any) -> Any:
        stand_ins[(new := made.create("prim::Uninitialized").output())] = value.unique()
        return new

    def defined(block: Any) -> Iterator[Any]:
        yield from block.inputs()
        for node in block.nodes():
            yield from node.outputs()
            for inner in node.blocks():
                yield from defined(inner)

    for value in graph.inputs():
        made.addInput().copyMetadata(value)
    for node in graph.nodes():
        made.appendNode(made.createClone(node, stand_in))
    for value in graph.outputs():
        made.registerOutput(stand_in(value))
    twins = {old.unique(): new for old, new in zip(defined(graph), defined(made), strict=True)}
    for temporary, number in stand_ins.items():
        if number in twins:
            temporary.replaceAllUsesWith(twins[number])
    return made


def cloned(module: Any) -> Any:
    """A module with methods of its own. This is the only binding of `Module::clone`, and a deep
    copy would share the methods.
    """
    return torch._C._hack_do_not_use_clone_module_with_class(module, [], [])


def scripted(made: Any, arguments: tuple[Argument, ...] = ()) -> Scripted:
    """Of a `torch.jit.ScriptModule` or `ScriptFunction`, which passes then leave as it is."""
    if not isinstance(made, torch.jit.ScriptModule):
        return Scripted(made.name, made.graph.copy(), None, arguments)
    owner = cloned(made._c)
    return Scripted("forward", owner._get_method("forward").graph.copy(), owner, arguments)


GRAPH, MODULE, EXAMPLES = object(), object(), object()
"""Among the arguments of a stock pass, these stand for parts of what it runs on."""


class Stock(jit.Pass):
    """A built-in pass: `torch._C._jit_pass_NAME`, or `torch._C._freeze_module` for `freeze`."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self.info, self._arguments = jit.PassInfo(name), arguments

    def transform(self, mod: Scripted, ctx: jit.PassContext) -> None:
        name, module = self.info.name, None
        if any(argument is MODULE for argument in self._arguments):
            # Freezing makes its own copy. The others may edit the module that they are given.
            module = mod.installed() if name == "freeze" else cloned(mod.installed())

        def value(argument: Any) -> Any:
            if argument is EXAMPLES:
                return mod.examples()
            return mod.graph if argument is GRAPH else module if argument is MODULE else argument

        function = getattr(torch._C, "_freeze_module" if name == "freeze" else f"_jit_pass_{name}")
        result = function(*map(value, self._arguments))
        if isinstance(result, torch.Graph):
            mod.graph = result
        elif module is not None:
            mod.adopt(result if isinstance(result, torch.ScriptModule) else module)


def verify(mod: Scripted) -> None:
    """Raises if the graph is ill-formed."""
    try:
        mod.graph.lint()
    except (RuntimeError, IndexError) as error:
        raise RuntimeError(f"PyTorch's lint fails. {str(error).strip()}") from None


def call(function: Any, arguments: tuple[Argument, ...], given: Any) -> list[Any]:
    """From NumPy values for the arguments that are not fixed, to a flat list of NumPy results."""
    with torch.no_grad(), torch.jit.optimized_execution(False):
        return _flat(function(*torch_values(arguments, given)))


def torch_values(arguments: tuple[Argument, ...], given: Any) -> list[Any]:
    def value(argument: Argument, free: Any) -> Any:
        if argument.type != "Tensor":
            return free
        return torch.tensor(free, dtype=getattr(torch, argument.dtype))

    remaining = iter(given)
    return [a.fixed[0] if a.fixed else value(a, next(remaining)) for a in arguments]


def _flat(result: Any) -> list[Any]:
    if isinstance(result, dict | list | tuple):
        parts = result.values() if isinstance(result, dict) else result
        return [array for part in parts for array in _flat(part)]
    if isinstance(result, float):
        result = torch.tensor(result, dtype=torch.float64)
    if not isinstance(result, torch.Tensor | int):
        return []
    tensor = torch.as_tensor(result).detach().to_dense()
    if tensor.dtype == torch.bfloat16:
        import ml_dtypes  # Not at the top: an exported script needs it only for such results.

        return [tensor.float().numpy(force=True).astype(ml_dtypes.bfloat16)]
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.is_complex():
        tensor = torch.view_as_real(tensor.resolve_conj())
    return [tensor.numpy(force=True).copy()]


class CallableGraph:
    """A graph that runs as it stands: the executor's own optimisation is off."""

    def __init__(self, mod: Scripted) -> None:
        self._mod, self._function = mod, mod.function()

    def run(self, entry: str, arguments: Any) -> list[Any]:
        state = self._state()
        return call(lambda *a: self._function(*state, *a), self._mod.arguments, arguments)

    def _state(self) -> list[Any]:
        """A copy, since a run may write to the module's attributes."""
        return [] if self._mod.owner is None else [copy.deepcopy(self._mod.owner)]
