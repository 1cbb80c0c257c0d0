"""The `load()` of an exported script, which gives the input's module with TVM alone."""

import textwrap
from contextlib import suppress
from typing import Any

import tvm
import tvm_ffi

from workbench.compilers.export.embedding import quoted, source_of
from workbench.compilers.tvm import names
from workbench.compilers.tvm.inputs import reading
from workbench.model import identifiers
from workbench.model.project import Input

MAX_PRINTED_LINES = 2000
"""Longer TVMScript takes many seconds to parse, and nobody reads it."""


def loader(source: Input, module: Any) -> str:
    """Model files are read where they are. Text is embedded, as the module that it gave."""
    path = source.path
    match reading.kind_of(source):
        case "json":
            return _load(
                f'mod = tvm.ir.load_json(Path({path!r}).read_text(encoding="utf-8-sig"))',
                "return mod if isinstance(mod, tvm.IRModule) else tvm.IRModule.from_expr(mod)",
            )
        case "onnx":
            return _onnx_loader(source)
        case "torch":
            return _load(
                "import torch",
                "from tvm.relax.frontend.torch import from_exported_program\n",
                f'with Path({path!r}).open("rb") as archive:',
                "    return from_exported_program(torch.export.load(archive))",
            )
    return embedding(module)


def _onnx_loader(source: Input) -> str:
    from workbench.compilers.tvm.inputs import onnx_import

    load = _load(
        f"path = Path({source.path!r})",
        'model = inline_functions(onnx.load(path, format="protobuf", load_external_data=False))',
        "read_external_data(model, path)",
        f"return to_relax(model, shapes={source.shapes!r})",
    )
    return "\n".join([source_of(identifiers), source_of(onnx_import), load])


def embedding(module: Any) -> str:
    """A `load()` that holds the module: as TVMScript where that is faithful, or else as JSON."""
    if (text := faithful_text(module)) is not None:
        return _embedded(text) + _load("return tvm.script.from_source(SOURCE)")
    return _embedded(tvm.ir.save_json(module)) + _load("return tvm.ir.load_json(SOURCE)")


def faithful_text(module: Any) -> str | None:
    """The module as TVMScript, if that is short and parses back to the same module."""
    with suppress(Exception):
        # Parsing runs the text, so it must hold no name that would be read as code.
        if not names.unspellable(module) and module.script().count("\n") <= MAX_PRINTED_LINES:
            text = names.python_source(module)
            if tvm_ffi.structural_equal(tvm.script.from_source(text), module, map_free_vars=True):
                return text
    return None


def _embedded(text: str) -> str:
    return "SOURCE = " + quoted(f"\n{text}") + "\n\n"


def _load(*body: str) -> str:
    return "\ndef load():\n" + textwrap.indent("\n".join(body), "    ") + "\n"
