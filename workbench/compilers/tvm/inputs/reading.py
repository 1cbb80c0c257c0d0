"""Reads an input into an IRModule, whatever its kind."""

import re
from pathlib import Path
from typing import Any, Literal

import tvm
from msgspec.structs import replace

from workbench.compilers.interface import Report, explain
from workbench.compilers.tvm import blueprints
from workbench.compilers.tvm.inputs import onnx_models, torch_exports
from workbench.compilers.tvm.sources import scripts
from workbench.compilers.user_code import notebook_cells, snippets
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary, ModelInput
from workbench.model.project import Input
from workbench.storage import files, memory, notebooks

MAX_SCRIPT_BYTES = 1_000_000_000
MAX_JSON_BYTES = 8_000_000_000

# Memory for each byte of input. The rest of a JSON file takes far more than its tensors do.
_SCRIPT_MEMORY = 9
_JSON_MEMORY = 6
_JSON_NODE_MEMORY = 30
_TENSOR = re.compile(r"(?<![\w+/=\\])[\w+/=\\]{1000,}+", re.ASCII)
"""Base64, with the escapes that JSON and Python add."""

Kind = Literal["blueprint", "onnx", "torch", "json", "text"]
_SUFFIXES: dict[str, Kind] = {".onnx": "onnx", ".pt2": "torch", ".json": "json"}
_JSON = re.compile(r'\s*\{\s*"(?:root_index|root|nodes|metadata)"')


def kind_of(source: Input) -> Kind:
    if source.blueprint:
        return "blueprint"
    return _SUFFIXES.get(Path(source.file or "").suffix.lower(), "text")


def model_inputs(source: Input) -> tuple[ModelInput, ...]:
    return onnx_models.inputs(Path(source.path)) if kind_of(source) == "onnx" else ()


def load(source: Input, report: Report = lambda *_: None) -> tuple[Any, InputSummary]:
    kind, path, loaded = kind_of(source), Path(source.path), InputSummary(0)
    if source.shapes and kind != "onnx":
        raise UserError(f"Shapes can be set for an ONNX model, and {source.name} is not one.")
    if source.module and kind != "text":
        raise UserError(f"A module can be picked from a script, and {source.name} is not one.")
    match kind:
        case "blueprint":
            assert source.blueprint
            module = blueprints.load(source.blueprint)
        case "onnx":
            module, loaded = onnx_models.load(path, source.shapes, report)
        case "torch":
            module = torch_exports.load(path)
        case "json":
            module = _from_json(files.read_text(path, MAX_JSON_BYTES, _JSON_MEMORY), source)
        case "text":
            module, loaded = _from_text(source, report)
    if module is None:
        return None, loaded
    if isinstance(module, tvm.ir.BaseFunc):
        module = tvm.IRModule.from_expr(module)
    return module, replace(loaded, functions=len(module.functions))


def _from_text(source: Input, report: Report) -> tuple[Any, InputSummary]:
    text = source.text
    if text is None:
        text = notebooks.read_source(Path(source.path), MAX_SCRIPT_BYTES, _SCRIPT_MEMORY)
    if _JSON.match(text):
        return _from_json(text, source), InputSummary(0)
    _check_code_fits(text, snippets.MEMORY_PER_BYTE, source)
    try:
        if notebooks.is_script_of_notebook(text):
            with notebook_cells.without_display():
                module, loaded = scripts.load(text, source, report)
            return module, notebook_cells.with_cells_in_notes(loaded, text)
        return scripts.load(text, source, report)
    except UserError as error:
        raise snippets.placed(error, text, source.file or source.name) from None


def _check_code_fits(text: str, memory_per_byte: int, source: Input) -> None:
    if len(text) * memory_per_byte > memory.memory_ceiling() * 1e6:
        tensors = sum(found.end() - found.start() for found in _TENSOR.finditer(text))
        name = f"{source.file or source.name}, apart from its tensors,"
        memory.check_fits(len(text) - tensors, memory_per_byte, name)


def _from_json(text: str, source: Input) -> Any:
    name = source.file or source.name
    _check_code_fits(text, _JSON_NODE_MEMORY, source)
    try:
        loaded = tvm.ir.load_json(text)
    except Exception as error:
        written = re.search(r'"tvm_version":\s*"([\w.+]+)"', text[-1000:])
        if written and written[1] != tvm.__version__:
            raise UserError(
                f"{name} was saved by TVM {written[1]}, and TVM's JSON does not load across "
                "releases. Print the module there with mod.script(show_meta=True), and open that."
            ) from None
        cause = explain(error)[:500]
        raise UserError(f"{name} is not a module saved by tvm.ir.save_json. {cause}") from None
    if not isinstance(loaded, tvm.IRModule | tvm.ir.BaseFunc):
        raise UserError(f"{name} holds no IRModule or function.")
    return loaded
