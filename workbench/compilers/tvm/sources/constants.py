"""The constants of printed IR, which it holds apart from the code as `metadata`."""

import ast
import json
from collections.abc import Iterator
from typing import Any

import tvm

from workbench.compilers.tvm.sources.editable_source import (
    EditableSource,
    SourceEdit,
    replacing,
    tail,
)
from workbench.model.errors import UserError

_OLD_KEY = "relax.expr.Constant"


def check_present(editable: EditableSource) -> None:
    uses = [
        node.lineno
        for node in editable.nodes(ast.Subscript)
        if isinstance(node.value, ast.Name) and node.value.id == "metadata"
    ]
    if uses and "metadata" not in editable.assigned and "metadata" not in editable.aliases:
        raise UserError(
            "The constants are missing: this IR was printed without its metadata. Print it again "
            "with mod.script(show_meta=True), or save it with tvm.ir.save_json(mod).",
            line=min(uses),
        )


def old_metadata(editable: EditableSource) -> Iterator[SourceEdit]:
    """TVM's JSON does not load across releases, but the encoding of a tensor has not changed."""
    for node in editable.nodes(ast.Assign):
        match node:
            case ast.Assign(
                targets=[ast.Name(id="metadata")],
                value=ast.Call(args=[ast.Constant(value=str() as saved)]) as call,
            ) if tail(call) == "load_json" and _is_old(saved):
                try:
                    made = ", ".join(map(_constant, _tensors(json.loads(saved))))
                except (ValueError, LookupError, TypeError):
                    message = "The constants were saved by an older TVM, and cannot be read."
                    raise UserError(message, line=node.lineno) from None
                note = "The constants were saved by an older TVM, and were read one by one."
                yield replacing(call, f"{{{_OLD_KEY!r}: [{made}]}}", note)


def _is_old(saved: str) -> bool:
    return _OLD_KEY in saved and f'"{tvm.__version__}"' not in saved[-1000:]


def _tensors(graph: dict[str, Any]) -> list[str]:
    """Each constant's tensor in Base64, in the order that the text numbers them."""
    nodes = graph["nodes"]
    if "root_index" in graph:
        pairs = nodes[graph["root_index"]]["data"]
        lists = {nodes[k]["data"]: v for k, v in zip(pairs[::2], pairs[1::2], strict=True)}
        return [nodes[nodes[n]["data"]["data"]]["data"] for n in nodes[lists[_OLD_KEY]]["data"]]
    root = nodes[graph["root"]]
    listed = nodes[root["data"][root["keys"].index(_OLD_KEY)]]["data"]
    return [graph["b64ndarrays"][int(nodes[n]["attrs"]["data"])] for n in listed]


def _constant(tensor: str) -> str:
    saved = json.dumps({"root_index": 0, "nodes": [{"type": "ffi.Tensor", "data": tensor}]})
    return f"tvm.relax.const(tvm.ir.load_json({saved!r}))"
