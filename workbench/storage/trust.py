"""Which projects the user lets run.

Any module can run native code: `FoldConstant` and every build compile its kernels, and a kernel
may call any C function. So trust is given to a project file together with its input, its plugins
and the files that its steps name. A project that comes back with others is asked about again.
"""

import hashlib
import json
import re
from pathlib import Path

from workbench.model import expressions
from workbench.model.pipeline import Call, walk
from workbench.model.project import Project
from workbench.storage import places

_FILE_PARAMETER = re.compile(r"(^|_)(dir|directory|folder|file|path|trace|database)$")


def code_of(project: Project) -> list[str]:
    """What running the project would execute: its input, by label, and its plugins."""
    source = [project.input.label] if project.input else []
    return [*source, *project.plugins]


def files_of(project: Project) -> list[str]:
    """The files and folders that its steps and instruments write or read, on or off."""
    steps = (step for _, step in walk(project.pipeline) if isinstance(step, Call))
    return [
        expressions.path_in(text) or text
        for call in (*steps, *project.instruments)
        for name, text in call.arguments.items()
        if _FILE_PARAMETER.search(name) or expressions.path_in(text) is not None
    ]


def permissions(project: Project) -> list[str]:
    """All that the user must allow before the project runs."""
    return [*code_of(project), *(f"use {name}" for name in files_of(project))]


def is_trusted(project: Project, path: Path) -> bool:
    shipped = path.resolve().is_relative_to(places.resources().resolve())
    return shipped or not permissions(project) or _mark(project, path).exists()


def trust(project: Project, path: Path) -> None:
    mark = _mark(project, path)
    mark.parent.mkdir(exist_ok=True)
    mark.touch()


def _mark(project: Project, path: Path) -> Path:
    def resolved(names: list[str]) -> list[str]:
        return [str(p.resolve() if p.is_absolute() else p) for p in map(Path, names)]

    files = [f"use {name}" for name in sorted(set(resolved(files_of(project))))]
    subject = json.dumps([str(path.resolve()), [*resolved(code_of(project)), *files]])
    return places.state() / "trusted" / hashlib.sha256(subject.encode()).hexdigest()
