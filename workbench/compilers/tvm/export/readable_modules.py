"""A module as a class of TVMScript in a generated file, with its weights as NumPy expressions."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import tvm
import tvm_ffi
from tvm import relax

from workbench.compilers.export.arrays import ArrayWriter, listed, seed_of
from workbench.compilers.tvm import names, renames
from workbench.compilers.tvm.export.loading import MAX_PRINTED_LINES
from workbench.compilers.tvm.reductions import editing

IMPORTS = """from typing import TypeVar
from tvm.script import ir as I, relax as R, tirx as T
from tvm.tirx.layout import Axis
"""
_MAX_INLINE_JSON = 20_000
_METADATA = re.compile(r'metadata\["([\w.]+)"\]\[\d+\]')
_COMMENT = re.compile(r"^#.*\n?", re.MULTILINE)


class ModuleSource(NamedTuple):
    """The Python that defines a module. It is `public` if it holds no weight of the user's."""

    text: str
    public: bool


def module_source(module: Any, name: str, arrays: ArrayWriter) -> ModuleSource:
    """Defines `name`: in TVMScript where that is short and faithful, or else from TVM's JSON."""
    with suppress(Exception):
        if source := _as_tvmscript(module, name, arrays):
            return source
    text = tvm.ir.save_json(module)
    if len(text) <= _MAX_INLINE_JSON:
        return ModuleSource(f"{name} = tvm.ir.load_json({text!r})\n", public=False)
    stored = arrays.expression(np.frombuffer(text.encode(), "uint8"))
    return ModuleSource(f"{name} = tvm.ir.load_json({stored}.tobytes().decode())\n", public=False)


def _as_tvmscript(module: Any, name: str, arrays: ArrayWriter) -> ModuleSource | None:
    # Parsing runs the text, so it must hold no name that would be read as code.
    if names.unspellable(module) or (text := str(module.script())).count("\n") > MAX_PRINTED_LINES:
        return None
    constants = _printed_constants(module)
    printable = names.with_identifiers(module) if names.binds_invalid_name(text) else module
    for all_types in (False, True):
        text = _COMMENT.sub("", printable.script(name=name, show_all_ty=all_types)).strip()
        metadata = dict.fromkeys(_METADATA.findall(text), constants)
        with suppress(Exception):
            parsed = tvm.script.from_source(text, _script_names() | {"metadata": metadata})
            if tvm_ffi.structural_equal(parsed, module, map_free_vars=True):
                break
    else:
        return None
    if not metadata:
        return ModuleSource(f"{text}\n", public=True)
    weights = [renames.constant_value(constant).numpy() for constant in constants]
    seeds = list(map(seed_of, weights))
    items = [
        arrays.expression(values)
        if seed is None
        else f"seeded({seed}, {values.shape}, {values.dtype.name!r})"
        for values, seed in zip(weights, seeds, strict=True)
    ]
    table = listed([f"relax.const(tvm.runtime.tensor({item}))" for item in items])
    public = all(seed is not None or not w.ndim for w, seed in zip(weights, seeds, strict=True))
    return ModuleSource(f"metadata = {{{next(iter(metadata))!r}: {table}}}\n\n\n{text}\n", public)


def _printed_constants(module: Any) -> list[Any]:
    """The weights in the order that the printer numbers them: by function name, then by use."""
    functions = editing.functions_of(module, relax.Function)
    return editing.weights_of(list(functions.values()))


def _script_names() -> dict[str, Any]:
    namespace: dict[str, Any] = {"tvm": tvm}
    exec(IMPORTS, namespace)
    return namespace
