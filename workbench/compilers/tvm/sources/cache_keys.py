"""Keys for the parse cache. A key includes everything that affects the stored result."""

import hashlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import tvm
import tvm_ffi

from workbench.compilers.tvm import renames
from workbench.compilers.tvm.sources.program import ScriptDefinition
from workbench.storage.stamps import stamp

_SCRIPT_MODULES = re.compile(r"tvm\.(script|relax|tirx?|s_tir|te|topi)\b|math$")
"""Modules that build IR from their arguments alone. `tvm` itself reaches files and registries."""
_IMPURE_BUILTINS = {"open", "eval", "exec", "__import__", "globals", "locals", "vars"}
_HAS_IDENTITY = re.compile(r'"type":\s*"[\w.]*(Var|\.Op)"')
"""A copy from the cache would not be the same variable, and a plugin may redefine an operator."""


def _installation() -> str:
    """A stamp of the code that upgrades and parses. A rebuilt TVM keeps its version number."""
    packages = [Path(str(package.__file__)).parent for package in (tvm, tvm_ffi)]
    packages += [Path(__file__).parent, Path(__file__).parents[2] / "user_code"]
    files = [str(file) for package in packages for file in package.rglob("*.py")]
    libraries = [library._name for library in (tvm_ffi.LIB, *renames.loaded_libraries())]
    return f"{sys.version} {tvm.__version__} {stamp([*sorted(files), *libraries])}"


# Taken now, so that it describes the TVM that this process has loaded, even after a later rebuild.
INSTALLATION = _installation()


def of_program(text: str) -> list[str]:
    return ["program", INSTALLATION, text]


def of_definition(definition: ScriptDefinition, scope: Mapping[str, Any]) -> list[str] | None:
    """A definition's key, or None if it depends on a value that cannot be fingerprinted."""
    if not _IMPURE_BUILTINS.isdisjoint(definition.names):
        return None
    values = {name: _spelled(scope[name]) for name in definition.reads if name in scope}
    if None in values.values():
        return None
    # TOPI's operators, which R.emit_te calls, may ask for the target.
    target = str(tvm.target.Target.current(allow_none=True))
    return ["definition", INSTALLATION, target, definition.text, repr(values)]


def _spelled(value: Any) -> str | None:
    """What decides a variable's effect on the parse. None if that cannot be told."""
    if isinstance(value, ModuleType):
        return value.__name__ if _SCRIPT_MODULES.match(value.__name__) else None
    if isinstance(value, type):
        return repr(value) if value.__module__.partition(".")[0] == "tvm" else None
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if isinstance(value, TypeVar):
        return repr((value, value.__bound__))
    if type(value) in (list, tuple, dict):
        items = [_spelled(item) for item in (value.items() if type(value) is dict else value)]
        return None if None in items else f"{type(value).__name__}{items}"
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        digest = hashlib.sha256(value.tobytes()).hexdigest()
        return f"{type(value).__name__} {value.dtype} {value.shape} {digest}"
    return _digest_of_object(value) if isinstance(value, tvm_ffi.Object) else None


def _digest_of_object(value: Any) -> str | None:
    try:
        saved = tvm.ir.save_json(value)
    except Exception:
        return None
    return None if _HAS_IDENTITY.search(saved) else hashlib.sha256(saved.encode()).hexdigest()
