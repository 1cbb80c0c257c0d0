"""The catalogue, found by looking at the installed TVM."""

import importlib
import inspect
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import tvm
from msgspec.structs import replace
from tvm.ir.transform import Pass, PassContext, Sequential

from workbench.compilers import pass_infos, signatures
from workbench.compilers.tvm.host_cpu import NATIVE
from workbench.model import expressions
from workbench.model.catalogue import CatalogueEntry, ConfigOption, Kind, Parameter, label_of

GROUPS = {
    "relax.transform": "Relax",
    "relax.backend": "Relax dispatch",
    "relax.backend.adreno.transform": "Relax for Adreno",
    "s_tir.dlight": "DLight",
    "s_tir.transform": "Schedulable TIR",
    "tirx.transform": "TIR",
}
PRINT_IR = "transform.PrintIR"
TARGET = "target"

# What TVM's own pipelines give to arguments that have no useful default.
_EXAMPLES = {
    "func_name": "'main'",
    "target": TARGET,
    "target_bits": "32",
    "storage_scope": "'shared'",
    "MetaScheduleTuneIRMod.params": "{}",
    "desired_layouts": "{'relax.nn.conv2d': ['NHWC', 'OHWI']}",
    "rules": "[gpu.Matmul(), gpu.GEMV(), gpu.Reduction(), gpu.GeneralReduction(), gpu.Fallback()]",
}
# Stand-ins for required arguments, good enough to build a pass and read its PassInfo.
_PROBES: dict[str, Any] = {"int": 1, "str": "main", "list": [], "dict": {}, "Mapping": {}}
_OPTION_KINDS: dict[str, Kind] = {"bool": "bool", "int": "int", "ir.IntImm": "int"}


@cache
def factories() -> dict[str, Callable[..., Any]]:
    """Every pass factory, by id. The modules also hold enums, configs and base classes."""
    found = {
        f"{module}.{name}": member
        for module in GROUPS
        for name, member in sorted(vars(importlib.import_module(f"tvm.{module}")).items())
        if name[0].isupper() and _is_factory(member)
    }
    return found | {PRINT_IR: tvm.transform.PrintIR}


@cache
def rules() -> dict[str, type]:
    """The dlight rule classes, by the names that arguments call them."""
    dlight = importlib.import_module("tvm.s_tir.dlight")
    return {
        f"{family}.{name}": member
        for family in ("cpu", "gpu", "adreno")
        for name, member in sorted(vars(getattr(dlight, family)).items())
        if inspect.isclass(member) and issubclass(member, dlight.ScheduleRule)
    }


@cache
def values() -> dict[str, Any]:
    """What an argument may name: the dlight rules, and the legalization that Adreno uses."""
    module = "relax.transform.legalize_ops.adreno"
    members = vars(importlib.import_module(f"tvm.{module}")).items()
    return rules() | {f"{module}.{name}": f for name, f in members if inspect.isfunction(f)}


def instances(named: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """An expression for each schedule rule among these values that needs no argument."""
    base = importlib.import_module("tvm.s_tir.dlight").ScheduleRule
    found = []
    for name, value in named.items():
        if isinstance(value, base):
            found.append(name)
        elif inspect.isclass(value) and issubclass(value, base):
            overrides = inspect.getattr_static(value, "apply") is not base.apply
            is_usable = overrides and not inspect.isabstract(value)
            if is_usable and not any(p.required for p in signatures.parameters_of(value)):
                found.append(f"{name}()")
    return {base.__name__: tuple(found)}


def passes() -> tuple[CatalogueEntry, ...]:
    with tvm.target.Target("llvm"), warnings.catch_warnings(action="ignore"):
        return tuple(entry_for(*item) for item in factories().items())


def entry_for(entry_id: str, factory: Callable[..., Any]) -> CatalogueEntry:
    parameters = tuple(_with_example(p, entry_id) for p in signatures.parameters_of(factory))
    entry = CatalogueEntry(
        entry_id,
        label_of(entry_id),
        parameters=parameters,
        group=GROUPS.get(entry_id.rpartition(".")[0], "Debugging"),
        doc=signatures.doc_of(factory),
        unavailable=next(filter(None, map(_obstacle, parameters)), None),
    )
    try:
        made = signatures.call(factory, {p.name: _probe(p) for p in parameters if p.required})
    except Exception:
        return entry
    return pass_infos.completed(entry, made, Sequential)


def options() -> tuple[ConfigOption, ...]:
    found = []
    for key, facts in sorted(PassContext.list_configs().items()):
        key, kind = str(key), str(facts["type"])
        fields = _fields(key) if kind.endswith("Config") else ()
        found.append(ConfigOption(key, _OPTION_KINDS.get(kind, "expression"), fields))
    return tuple(found)


def targets() -> tuple[str, ...]:
    kinds = sorted(map(str, tvm.target.Target.list_kinds()))
    tags = sorted(map(str, tvm.target.list_tags()))
    return tuple(dict.fromkeys(["llvm", NATIVE, "cuda", *kinds, *tags]))


def _is_factory(member: object) -> bool:
    if inspect.isclass(member):
        # The base classes take a PassInfo; a usable one wraps a Python class.
        return issubclass(member, Pass) and hasattr(member.__init__, "__wrapped__")
    return inspect.isfunction(member)


def _with_example(parameter: Parameter, entry_id: str) -> Parameter:
    if parameter.required or parameter.variadic:
        particular = _EXAMPLES.get(f"{label_of(entry_id)}.{parameter.name}")
        return replace(parameter, example=particular or _EXAMPLES.get(parameter.name))
    return parameter


def _obstacle(parameter: Parameter) -> str | None:
    if not parameter.required or parameter.example:
        return None
    if signatures.has_literal_form(parameter.annotation):
        return None
    return (
        f"its argument {parameter.name} ({parameter.annotation}) has no literal form. "
        "A plugin can name a value for it."
    )


def _probe(parameter: Parameter) -> Any:
    if parameter.example:
        return expressions.evaluate(parameter.example, lambda _: tvm.target.Target.current())
    if parameter.annotation == "VDevice":
        return tvm.relax.VDevice("llvm")
    return _PROBES.get(parameter.annotation.partition("[")[0], lambda *_: None)


def _fields(key: str) -> tuple[Parameter, ...]:
    defaults = PassContext(config={key: {}}).config[key]
    values = (
        (field, getattr(defaults, field.name))
        for field in type(defaults).__tvm_ffi_type_info__.fields
    )
    return tuple(
        Parameter(
            field.name,
            _OPTION_KINDS.get(type(value).__name__, "expression"),
            default=repr(value),
            doc=field.doc or "",
        )
        for field, value in values
    )
