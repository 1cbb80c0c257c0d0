"""Prints a module as functions: its graph, the methods that it calls, and fused subgraphs.

The text is PyTorch's. A comment is added where that hides something: `# constant N` for a value
that it does not spell out, `# = VALUE` for a plain attribute, and `# calls NAME`.
"""

import hashlib
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import torch

from workbench.compilers.torchscript.scripted import Scripted
from workbench.model.ir import Constant, Function

DIALECT = "torchscript"
_DEFINED = re.compile(r" +%(.+?) : ")
# These depend on what else the process has scripted, and would make equal runs differ.
_INCIDENTAL = re.compile(r"___torch_mangle_\d+\.|(?<=object\()0x[0-9a-f]+")
_MAX_SPELLED = 60


class _Body(NamedTuple):
    """A graph to print. A method has its module, and the dotted `path` that leads there."""

    name: str
    graph: Any
    module: Any = None
    path: str = ""


def nodes_of(block: Any) -> Iterator[Any]:
    """At every depth, in the order of the text."""
    for node in block.nodes():
        yield node
        for inner in node.blocks():
            yield from nodes_of(inner)


def attributes_of(graph: Any, module: Any, path: str = "") -> dict[int, tuple[str, Any]]:
    """The path and content of each value that comes from `self`, by the value's number."""
    first = next(graph.inputs(), None)
    known = {} if module is None or first is None else {first.unique(): (path, module)}
    for node in graph.findAllNodes("prim::GetAttr") if known else ():
        above, holder = known.get(node.input().unique(), ("", None))
        if isinstance(holder, torch.ScriptModule) and holder.hasattr(name := node.s("name")):
            known[node.output().unique()] = (f"{above}{name}.", holder.getattr(name))
    return known


class Printer:
    """A printer of TorchScript modules, which caches the digests of their constants."""

    def __init__(self) -> None:
        # A tensor is held for as long as its address is a key.
        self._tensors: dict[int, tuple[Any, Constant]] = {}

    def evict_caches(self) -> None:
        self._tensors.clear()

    def functions(
        self, mod: Scripted, canonical: bool = False, methods: bool = True
    ) -> dict[str, Function]:
        """`canonical` text has no names. Without `methods`, the owner's own are left out."""
        waiting = deque([_Body(mod.name, mod.graph, mod.owner)])
        if methods and mod.owner is not None:
            waiting += (_method(mod.owner, "", name) for name in mod.owner._method_names())
        printed: dict[str, Function] = {}
        while waiting:
            if (body := waiting.popleft()).name not in printed:
                if canonical:
                    body = body._replace(graph=torch._C._jit_pass_canonicalize(body.graph, False))
                printed[body.name], callees = self._function(body)
                waiting += (callee for callee in callees if methods or callee.module is None)
        return printed

    def _function(self, body: _Body) -> tuple[Function, list[_Body]]:
        known = attributes_of(body.graph, body.module, body.path)
        constants: list[Constant] = []
        callees: list[_Body] = []
        remarks: dict[str, str] = {}
        groups = 0

        def content(value: Any) -> str:
            if _is_plain(value) and len(spelled := repr(value)) <= _MAX_SPELLED:
                return f"= {spelled}"
            constants.append(self._constant(value))
            return f"constant {len(constants) - 1}"

        for node in nodes_of(body.graph):
            output: Any = next(node.outputs(), None)
            kind, remark = node.kind(), ""
            if kind == "prim::Constant" and node.hasAttribute("value"):
                if node.kindOf("value") in ("t", "ts", "ival"):
                    value = output.toIValue()
                    remark = "" if _is_plain(value) else content(value)
            elif kind == "prim::GetAttr" and output.unique() in known:
                value = known[output.unique()][1]
                remark = "" if isinstance(value, torch.ScriptModule) else content(value)
            elif kind == "prim::CallMethod":
                path, module = known.get(node.inputsAt(0).unique(), ("", None))
                if isinstance(module, torch.ScriptModule):
                    callees.append(_method(module, path, node.s("name")))
                    remark = f"calls {callees[-1].name}"
            elif node.hasAttribute("Subgraph"):
                name = f"{body.name}.{kind.partition('::')[2]}_{groups}"
                callees.append(_Body(name, node.g("Subgraph")))
                remark, groups = f"calls {name}", groups + 1
            if remark and output is not None:
                remarks[output.debugName()] = remark
        text = body.graph.str(print_source_ranges=False).partition("\nwith ")[0].rstrip("\n")
        lines = []
        for line in _INCIDENTAL.sub("", text).split("\n"):
            defined = _DEFINED.match(line)
            remark = remarks.get(defined[1], "") if defined else ""
            lines.append(f"{line} # {remark}" if remark else line)
        return Function(DIALECT, "\n".join(lines), tuple(constants)), callees

    def _constant(self, value: Any) -> Constant:
        if isinstance(value, torch.Tensor):
            if value._cdata not in self._tensors:
                self._tensors[value._cdata] = (value, _described(value))
            return self._tensors[value._cdata][1]
        parts = [self._constant(part) for part in _parts(value)]
        identity = repr([part.digest for part in parts]) if parts else _spelled(value)
        return Constant(
            _digest(identity.encode()), type(value).__name__, sum(p.size for p in parts)
        )


def _method(module: Any, path: str, name: str) -> _Body:
    return _Body(path + name, module._get_method(name).graph, module, path)


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, int | float | complex | str | torch.device)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, torch.ScriptObject):
        # Packed weights give up their tensors this way. Other objects may not.
        with suppress(RuntimeError):
            return [value.__getstate__()]
    if isinstance(value, dict):
        return list(value.items())
    return list(value) if isinstance(value, list | tuple) else []


def _spelled(value: Any) -> str:
    return repr(value) if _is_plain(value) else type(value).__name__


def _described(tensor: Any) -> Constant:
    kind = f"{str(tensor.dtype).removeprefix('torch.')}{list(tensor.shape)}"
    values = tensor.detach().dequantize() if tensor.is_quantized else tensor.detach().to_dense()
    data = b""
    if values.numel() and not values.is_meta:
        flat = values.cpu().resolve_conj().clone(memory_format=torch.contiguous_format).view(-1)
        data = flat.view(torch.uint8).numpy()
    return Constant(_digest(kind.encode(), data), kind, tensor.numel() * tensor.element_size())


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:16]
