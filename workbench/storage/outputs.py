"""The check that comes before every output: writing it must not destroy a file that matters."""

import os
import re
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import Literal

from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary
from workbench.model.project import Project, map_paths
from workbench.model.scripts import DATA_PREFIX, SCRIPT_MARK, STEP_TEST_MARK
from workbench.storage import files, project_file, run_file, tuning_database

OutputKind = Literal["project", "run", "module", "trace", "other"]
"""What an output is. Reports, scripts, pictures and libraries are "other"."""
Outputs = Sequence[tuple[Path | None, OutputKind]]
"""Each output's path, or None where it was not asked for, with its kind."""

_KIND_BY_SUFFIX = {
    project_file.SUFFIX: "project",
    run_file.SUFFIX: "run",
    ".pt": "module",
    ".torchscript": "module",
    ".onnx": "model",
    ".pt2": "model",
    ".pth": "model",
    ".onnx_data": "file of weights",
    ".safetensors": "file of weights",
    ".npz": "file of arrays",
}
_KIND_BY_CONTENT = {
    "project": re.compile(rf'\A\s*\{{\s*"format":\s*"{project_file.FORMAT}"'),
    "run": re.compile(r"\ASQLite format 3\0.{52}PWBR", re.DOTALL),
    "trace": re.compile(r'\A\s*\[\s*\[\s*\[\s*"'),
    "module": re.compile(r'\A\s*\{\s*"root_index"'),
    "other": re.compile(
        rf"\A(?:{re.escape(SCRIPT_MARK)}|{re.escape(STEP_TEST_MARK)}|PK\x03\x04.{{26}}{DATA_PREFIX})",
        re.DOTALL,
    ),
}
_TVMSCRIPT = re.compile(
    r"^[ \t]*@[\w.]*(?:ir_module|prim_func|(?:R|relax)\.function)\b", re.MULTILINE
)
_EXPORTED_SCRIPT = re.compile(r"^(?:SOURCE = |def load\(\):)", re.MULTILINE)
"""Marks a script or a reproducer of ours, which may have TVMScript inside it."""
_HEAD_BYTES = 256_000
_DATABASE_FILES = (tuning_database.WORKLOADS, tuning_database.RECORDS)


def check_outputs(outputs: Outputs, reads: Iterable[Path | str] = ()) -> None:
    """Raise UserError unless every output can be written without a loss.

    An output may not replace a file in `reads` or another output, under any name or link. It may
    replace a project, run, module or trace only with one of the same kind, and never a model,
    its weights or a tuning database.

        check_outputs([(library, "other"), (saved, "project")], files_read(project, loaded))
    """
    inputs = {_identity(name) for name in reads}
    written: set[Hashable] = set()
    for path, kind in outputs:
        if path is None:
            continue
        files.check_writable(path)
        identity = _identity(path)
        if identity in inputs:
            raise UserError(
                f"Cannot write {path}: it is an input too. Choose another name for the output."
            )
        if identity in written:
            raise UserError(f"Two outputs would be written to {path}. Give them different names.")
        written.add(identity)
        if (existing := _kind_of(path)) not in (kind, "other"):
            raise UserError(
                f"{path} is a {existing}, and was left as it is. Choose another name for the "
                "output."
            )
        if kind == "project":
            project_file.check_output(path)
        elif kind == "run":
            run_file.check_replaceable(path)


def files_read(
    project: Project, loaded: InputSummary | None = None, catalogue: Catalogue | None = None
) -> list[Path]:
    """The files that running the project reads.

    `loaded` adds what the input imports or refers to, and `catalogue` the same for plugins.
    """
    names: list[str] = []

    def collect(name: str) -> str:
        names.append(name)
        return name

    map_paths(project, collect)
    if project.input and project.input.path and project.input.file is None:
        names.remove(project.input.path)
    if loaded:
        names += loaded.reads
    if catalogue:
        names += (name for plugin in catalogue.plugins for name in (*plugin.files, *plugin.reads))
    return [file for name in names for file in with_database_files(Path(name))]


def with_database_files(path: Path) -> list[Path]:
    """The path and, if it names a tuning database or one of its files, both of those."""
    folder = path.parent if path.name in _DATABASE_FILES else path
    if os.path.isdir(folder):  # noqa: PTH112  Path.is_dir raises on a name that is too long.
        return [path, *(folder / name for name in _DATABASE_FILES)]
    return [path]


def among(paths: Iterable[Path], others: Iterable[Path]) -> list[Path]:
    """Those of `paths` that are one of `others`, under any name or link."""
    identities = set(map(_identity, others))
    return [path for path in paths if _identity(path) in identities]


def _identity(name: Path | str) -> Hashable:
    """Equal for all the names and links of one file, whether it exists yet or not."""
    try:
        status = Path(name).stat()
    except OSError:
        return os.path.normcase(os.path.realpath(name))
    except ValueError:  # No file can have this name.
        return name
    return status.st_dev, status.st_ino


def _kind_of(path: Path) -> str:
    """What is stored at `path`. The content decides, and then the name."""
    try:
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").decode("latin-1")
    except FileNotFoundError:
        return "other"
    except OSError as error:
        raise UserError(f"Cannot tell what {path} holds: {error.strerror}.") from None
    if not head:
        return "other"
    names = (path.resolve(), path)
    if any(name.name in _DATABASE_FILES for name in names):
        return "tuning database"
    for kind, pattern in _KIND_BY_CONTENT.items():
        if pattern.match(head):
            return kind
    for suffix in (name.suffix.lower() for name in names):
        if suffix in _KIND_BY_SUFFIX:
            return _KIND_BY_SUFFIX[suffix]
        if suffix == ".py" and _TVMSCRIPT.search(head) and not _EXPORTED_SCRIPT.search(head):
            return "module"
    return "other"
