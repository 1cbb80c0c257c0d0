"""Writes an Executable as a file that `tvm.runtime.load_module` loads."""

import shutil
import tempfile
from pathlib import Path

from tvm.support import cc

from workbench.compilers.abilities.building import BuildArtifact
from workbench.compilers.interface import explain
from workbench.compilers.tvm import contexts, host_cpu
from workbench.model.errors import UserError
from workbench.storage import files, scratch

_SHARED = (".so", ".dylib")
_ARCHIVE = ".tar"
"""Object files, which TVM links on the machine that loads them."""


def check(path: Path) -> None:
    if path.suffix not in (*_SHARED, _ARCHIVE):
        raise UserError(
            f"TVM would not load {path.name}, because it chooses the loader by the file's suffix. "
            "End the name with .so, or with .tar for object files that are linked on another "
            "machine."
        )
    files.check_writable(path)
    if path.suffix == _ARCHIVE:
        return
    linker = cc.get_cc()
    if linker is None:
        raise UserError(
            "Linking a library needs a C++ compiler, and there is none on PATH. Install one "
            "(`sudo apt install g++` on Debian or Ubuntu, `xcode-select --install` on macOS), "
            "or set CXX to its path."
        )
    if shutil.which(linker) is None:
        raise UserError(
            f"Linking a library needs a C++ compiler, but CXX or CC names {linker!r}, which is "
            "not a program. Set CXX to the path of one, such as g++."
        )


def write(artifact: BuildArtifact, path: Path) -> None:
    check(path)
    # TVM picks the format by the suffix, which the draft of `replacing` does not have.
    with (
        files.replacing(path) as draft,
        tempfile.TemporaryDirectory(dir=scratch.folder()) as folder,
    ):
        linked = Path(folder, f"library{path.suffix}")
        try:
            artifact.executable.export_library(str(linked), workspace_dir=folder)
        except Exception as error:
            raise UserError(_failure(artifact, path), detail=explain(error)) from None
        shutil.copy(linked, draft)


def _failure(artifact: BuildArtifact, path: Path) -> str:
    host = contexts.host_of(contexts.target_of(artifact.context))
    if path.suffix != _ARCHIVE and (triple := host_cpu.foreign_triple(host)):
        return (
            f"{cc.get_cc()} cannot link code for {triple}. Set CXX to a cross compiler, or "
            f"export {path.stem}.tar, which TVM links on the machine that loads it."
        )
    return f"TVM cannot export {path.name}. Nothing was changed."
