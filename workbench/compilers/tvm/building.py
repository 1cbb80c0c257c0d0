"""What `tvm.compile` does, taken up from wherever a pipeline left off."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tvm
from msgspec.structs import replace
from tvm import relax, tirx
from tvm.relax.vm_build import _filter_tir, _vmcodegen
from tvm.tirx.build import split_host_device_mods, tir_to_runtime

from workbench.compilers.abilities.building import Building
from workbench.compilers.interface import Built, Compiler, Module, explain
from workbench.compilers.slots import SLOTS
from workbench.compilers.tvm import contexts, presets, stages
from workbench.compilers.tvm.evaluation.lowering import only
from workbench.compilers.tvm.stages import Stock
from workbench.model.building import BUILD, Code, without_build
from workbench.model.errors import UserError
from workbench.model.gating import PassInfo
from workbench.model.pipeline import Call
from workbench.model.project import Context, Project

_FORMS = {
    "llvm": (("LLVM IR", "llvm", ".ll", "ll"), ("Assembly", "gas", ".s", "asm")),
    "c": (("C", "c", ".c", "c"),),
    "cuda": (("CUDA", "cuda", ".cu", "cuda"),),
    "opencl": (("OpenCL", "c", ".cl", "cl"),),
    "metal": (("Metal", "cpp", ".metal", ""),),
    "webgpu": (("WGSL", "wgsl", ".wgsl", ""),),
}
"""By the kind of a runtime module: a title, a language, a suffix, and TVM's name for the form."""

_DEFINITION = re.compile(r'(?:define [^@]*@"?|\w.*[ *])(\w+)"?\(.*\{$|(\w+):(?:\s*#.*)?$')
_SYMBOLS = ("{}_compute_", "{}_kernel", "{}", "__tvm_ffi_{}")
"""What TVM names the code of a function, the one that holds its loops first."""
_ALL_ON_HOST = (
    "No loop is bound to a thread, so all of this runs on the host. "
    "Schedule the kernels, for example with ApplyDefaultSchedule."
)


class TvmBuilding(Building):
    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler

    def lowering(self, project: Project) -> Built:
        context = project.context
        target = contexts.target(context.target)
        # As in tvm.compile: only a GPU gets its own pipeline, which fuses and schedules.
        for_relax = self._stock("default" if "gpu" in target.keys else "build", context)
        for_tir = self._stock("tir", context)
        _, for_host, for_device = tirx.get_default_tir_pipeline(target)
        ran = [step.label for step in without_build(project).pipeline if step.enabled]

        def build(module: Any) -> Any:
            had_relax = presets.has_relax(module)
            if had_relax:
                module = _run("lower Relax", stages.remaining_for_relax(module, for_relax), module)
                module = _pass("VMCodeGen", _without_relax)(module)
            left = stages.remaining_for_tir(module, for_tir, () if had_relax else ran)
            module = _with_tir_lowered(left, module)
            return _pass("finalize", lambda m: _finalized(m, for_host(), for_device()))(module)

        return Built(_pass(BUILD.id, build), PassInfo(BUILD.id, 0, ()))

    def generate(self, module: Module, context: Context) -> list[Code]:
        if not module.functions:
            raise UserError("The result has no kernels, so there is no code to generate.")
        target = contexts.target(context.target)
        try:
            with contexts.pass_context(context):
                host = tir_to_runtime(*split_host_device_mods(module), contexts.host_of(target))
            codes = [code for part in (*host.imports, host) for code in _codes(part, module)]
        except Exception as error:
            raise UserError(f"TVM cannot generate code for the result. {explain(error)}") from None
        if "gpu" in target.keys and not host.imports:
            return [replace(code, warning=_ALL_ON_HOST) for code in codes]
        return codes

    def _stock(self, preset: str, context: Context) -> list[Stock]:
        steps = presets.expand(preset, None, context)
        calls = [step for step in steps if isinstance(step, Call) and step.id not in SLOTS]
        return [Stock(call.label, self._compiler.build(call, context).native) for call in calls]


def _pass(name: str, change: Callable[[Any], Any]) -> Any:
    return tvm.transform.module_pass(lambda module, _: change(module), opt_level=0, name=name)


def _run(name: str, passes: Sequence[Stock], module: Any) -> Any:
    natives = [stock.native for stock in passes]
    return tvm.transform.Sequential(natives, name=name)(module) if natives else module


def _with_tir_lowered(passes: Sequence[Stock], module: Any) -> Any:
    """While some functions are still to be lowered, the finished ones stand aside."""
    final = only(module, stages.is_final)
    if not final.functions or not stages.unfinished(module):
        return _run("lower TIR", passes, module)
    rest = only(module, lambda function: not stages.is_final(function))
    lowered = _run("lower TIR", passes, rest).clone()
    lowered.update(final)
    return lowered


def _without_relax(module: Any) -> Any:
    """Relax becomes the virtual machine's bytecode, which leaves the kernels."""
    return _filter_tir(_vmcodegen(relax.ExecBuilder(), module.clone())) or tvm.IRModule()


def _finalized(module: Any, for_host: Any, for_device: Any) -> Any:
    """The two sides of the fork, joined again so that they make one snapshot."""
    host, devices = split_host_device_mods(module)
    joined = for_host(host).clone()
    for device in devices.values():
        joined.update(for_device(device))
    return joined


def _codes(built: Any, module: Any) -> Iterator[Code]:
    kind, names = str(built.kind), [str(var.name_hint) for var in module.functions]
    for title, language, suffix, form in _FORMS.get(kind, ((kind, "text", ".txt", ""),)):
        text = str(built.inspect_source(form))
        yield Code(title, language, suffix, text, _definitions(text, names))


def _definitions(text: str, names: Sequence[str]) -> dict[str, int]:
    matches = enumerate(map(_DEFINITION.match, text.split("\n")), 1)
    lines = {match[1] or match[2]: number for number, match in matches if match}
    symbols = ((name, symbol.format(name)) for symbol in reversed(_SYMBOLS) for name in names)
    return {name: lines[symbol] for name, symbol in symbols if symbol in lines}
