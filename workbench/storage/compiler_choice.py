"""Which compiler a project is for. It follows from the input, without running any of it."""

import re
from contextlib import suppress
from pathlib import Path

from workbench.model.project import CompilerName, Input, Project

_ARCHIVES = (".pt", ".pth", ".torchscript")
_HEAD = 256_000
_TVM = re.compile(
    r"^[^\w\n#@]*+(?:(?:import|from) tvm\b|@[\w.]*(?:ir_module|prim_func|(?:R|relax)\.function)\b)",
    re.MULTILINE,
)
TORCHSCRIPT = re.compile(
    r"^[^\w\n#]*+(?:import (?:[\w. ]++, ?)*torch\b|from torch\b|(?:\w+ \S+\] )?graph\((?:%|\):))",
    re.MULTILINE,
)
"""Finds what marks a text as PyTorch's: an import, or the head of a printed graph."""


def is_archive(source: Input) -> bool:
    return (source.file or "").lower().endswith(_ARCHIVES)


def compiler_of(project: Project) -> CompilerName:
    """The project's compiler.

    Its `compiler` setting decides, unless only the other compiler can read the input.
    """
    source = project.input
    if source is None:
        return project.compiler or "tvm"
    if is_archive(source):
        return "torchscript"
    if not source.is_code or (source.file or "").lower().endswith((".pt2", ".ipynb")):
        return "tvm"
    head = _head(source)
    has_tvm, has_torch = _TVM.search(head), TORCHSCRIPT.search(head)
    if has_tvm and not has_torch:
        return "tvm"
    # A file that imports both is most often one that takes a model from PyTorch into TVM.
    return project.compiler or ("torchscript" if has_torch and not has_tvm else "tvm")


def _head(source: Input) -> str:
    """The start of a file. It is empty if the file cannot be read; loading it reports why."""
    if source.text is not None:
        return source.text[:_HEAD]
    with suppress(OSError, ValueError):
        if Path(source.path).is_file():
            with Path(source.path).open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_HEAD)
    return ""
