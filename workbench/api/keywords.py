"""Turns the arguments of the Python API into an input and options."""

import importlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

import msgspec

from workbench.api.options import Options
from workbench.model.errors import UserError
from workbench.model.project import CompilerName, Input
from workbench.storage.content_store import digest_of

PathLike = str | os.PathLike[str]
IRModule = Any
"""A `tvm.IRModule`, or one Relax function or PrimFunc."""


class ProjectKeywords(TypedDict, total=False):
    """The keywords that shape a project. `target` may also be a dict or a `tvm.target.Target`."""

    pipeline: str | None
    preset: str | None
    update_preset: bool
    target: Any
    threads: int | None
    opt_level: int | None
    disable: Sequence[str]
    require: Sequence[str]
    config: Mapping[str, Any]
    instruments: Sequence[str]
    plugins: Sequence[PathLike]
    shapes: Mapping[str, Sequence[int]]
    module: str | None
    timeout: float | None
    max_memory: int | None
    compiler: CompilerName | None
    inputs: PathLike | None
    seed: int | None
    sizes: Mapping[str, int]
    rtol: float | None
    atol: float | None


def options_of(keywords: Mapping[str, Any]) -> Options:
    """The options for these keywords, ignoring those that are None."""
    if unknown := keywords.keys() - ProjectKeywords.__annotations__.keys():
        known = ", ".join(ProjectKeywords.__annotations__)
        raise TypeError(f"There is no option {min(unknown)!r}. The project's options are {known}.")
    given = {name: value for name, value in keywords.items() if value is not None}
    if "target" in given:
        target = given["target"]
        given["target"] = json.dumps(target) if isinstance(target, dict) else str(target)
    try:
        return msgspec.convert(msgspec.to_builtins(given, enc_hook=_plain), Options)
    except (msgspec.ValidationError, TypeError) as error:
        raise UserError(f"An option has an invalid value. {error}") from None


def source_of(given: PathLike | IRModule, folder: Path) -> Path | Input:
    """A live module is saved in `folder` by the caller's own TVM, which is imported already."""
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if not any(kind.__module__.startswith("tvm.") for kind in type(given).__mro__):
        raise TypeError(f"The input must be a path or an IRModule, not a {type(given).__name__}.")
    content = importlib.import_module("tvm").ir.save_json(given).encode()
    file = folder / digest_of(content)[:16] / "module.json"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content)
    return Input(str(file))


def optional_path(name: PathLike | None) -> Path | None:
    return None if name is None else Path(name)


def _plain(value: Any) -> Any:
    """A path as text, or a NumPy number as Python's."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{value!r} is not a number, a string, a list or a dict.")
