"""Reads an input file into an IRModule: TVMScript, TVM's JSON, or ONNX."""

import re
from pathlib import Path
from typing import Any

import tvm

from workbench.compilers.interface import explain
from workbench.compilers.tvm import onnx_models
from workbench.model.errors import UserError
from workbench.model.ir import Loaded, ModelInput
from workbench.model.project import Input
from workbench.storage import files

MAX_SCRIPT_BYTES = 1_000_000_000
MAX_JSON_BYTES = 8_000_000_000


def model_inputs(source: Input) -> tuple[ModelInput, ...]:
    path = Path(source.path)
    return onnx_models.inputs(path) if path.suffix.lower() == ".onnx" else ()


def load(source: Input) -> tuple[Any, Loaded]:
    path = Path(source.path)
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        module = onnx_models.load(path, source.shapes)
    elif source.shapes:
        raise UserError(f"Shapes can be set for an ONNX model, and {path.name} is not one.")
    elif source.is_code:
        module = _from_script(files.read_text(path, MAX_SCRIPT_BYTES), path)
    else:
        module = _from_json(files.read_text(path, MAX_JSON_BYTES), path)
    if isinstance(module, tvm.ir.BaseFunc):
        module = tvm.IRModule.from_expr(module)
    if not isinstance(module, tvm.IRModule):
        raise UserError(f"{path} holds no IRModule or function.")
    return module, Loaded(len(module.functions))


def _from_script(text: str, path: Path) -> Any:
    if 'metadata["' in text and "metadata =" not in text:
        raise UserError(
            f"{path} was printed without its constants. Print it again with "
            "mod.script(show_meta=True), or save it with tvm.ir.save_json(mod)."
        )
    try:
        return tvm.script.from_source(text)
    except Exception as error:
        place = re.search(r"--> <str>:(\d+)", str(error))
        line = int(place[1]) if place else getattr(error, "lineno", None)
        cause = str(error).replace("<str>", path.name).removeprefix("error: ").rstrip()
        where = f"{path}, line {line}" if line else path
        raise UserError(f"Cannot parse {where} as TVMScript: {cause}", line=line) from None


def _from_json(text: str, path: Path) -> Any:
    try:
        return tvm.ir.load_json(text)
    except Exception as error:
        raise UserError(
            f"{path} is not a module saved by tvm.ir.save_json of TVM {tvm.__version__}; such "
            f"files do not load across releases. {explain(error)}"
        ) from None
