"""The text of an Executable: device source, LLVM IR, assembly and the VM's bytecode."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace
from tvm import relax

from workbench.compilers.abilities.building import BuildArtifact
from workbench.compilers.interface import explain
from workbench.compilers.tvm import contexts
from workbench.model.building import GeneratedCode
from workbench.model.errors import UserError

_FORMS = {
    "llvm": (("LLVM IR", "llvm", ".ll", "ll"), ("Assembly", "gas", ".s", "asm")),
    "c": (("C", "c", ".c", "c"),),
    "cuda": (("CUDA", "cuda", ".cu", "cuda"),),
    "opencl": (("OpenCL", "c", ".cl", "cl"),),
    "metal": (("Metal", "cpp", ".metal", ""),),
    "webgpu": (("WGSL", "wgsl", ".wgsl", ""),),
}
"""By the kind of a runtime module: a title, a language, a suffix, and TVM's name for the form."""

_DEFINITION = re.compile(r'(?:define [^@]*@"?|\w.*[ *])(\w+)"?\(.*\{$|@?(\w+):(?:\s*#.*)?$')
_SYMBOLS = ("{}_compute_", "{}_kernel", "{}", "__tvm_ffi_{}")
"""What TVM names the code of a function, the one that holds its loops first."""
_ALL_ON_HOST = (
    "No loop is bound to a thread, so all of this runs on the host. "
    "Schedule the kernels, for example with ApplyDefaultSchedule."
)


def of(artifact: BuildArtifact) -> list[GeneratedCode]:
    executable, functions = artifact.executable, artifact.lowered.functions
    names = [str(var.name_hint) for var in functions]
    has_bytecode = isinstance(executable, relax.VMExecutable)
    roots = executable.mod.imports if has_bytecode else [executable.mod]
    parts = [part for root in roots for part in _imports_first(root)]
    try:
        codes = [code for part in parts for code in _codes(part, names)]
    except Exception as error:
        raise UserError(f"TVM cannot print the generated code. {explain(error)}") from None
    on_gpu = "gpu" in contexts.target_of(artifact.context).keys
    if on_gpu and all(part.kind in ("llvm", "c") for part in parts):
        codes = [replace(code, warning=_ALL_ON_HOST) for code in codes]
    if has_bytecode:
        text = str(executable.as_text())
        codes.append(GeneratedCode("VM bytecode", "llvm", ".txt", text, _definitions(text, names)))
    return codes


def assembly(artifact: BuildArtifact) -> str:
    """Of the host's kernels. Empty if LLVM did not generate them."""
    parts = _imports_first(artifact.executable.mod)
    return "\n".join(str(part.inspect_source("asm")) for part in parts if part.kind == "llvm")


def _imports_first(module: Any) -> Iterator[Any]:
    for imported in module.imports:
        yield from _imports_first(imported)
    yield module


def _codes(part: Any, names: Sequence[str]) -> Iterator[GeneratedCode]:
    kind = str(part.kind)
    for title, language, suffix, form in _FORMS.get(kind, ((kind, "text", ".txt", ""),)):
        text = str(part.inspect_source(form))
        # An executable without kernels gets a C module that holds only a semicolon.
        if text.strip("; \n"):
            yield GeneratedCode(title, language, suffix, text, _definitions(text, names))


def _definitions(text: str, names: Sequence[str]) -> dict[str, int]:
    matches = enumerate(map(_DEFINITION.match, text.split("\n")), 1)
    lines = {match[1] or match[2]: number for number, match in matches if match}
    symbols = ((name, symbol.format(name)) for symbol in reversed(_SYMBOLS) for name in names)
    return {name: lines[symbol] for name, symbol in symbols if symbol in lines}
