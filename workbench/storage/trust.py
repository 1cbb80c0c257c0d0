"""Which projects the user lets run code.

Trust is given to a project file together with the programs that it names, so a project that
comes back from elsewhere naming another program, or holding other text, is asked about again.
"""

import hashlib
import json
from pathlib import Path

from workbench.model.project import Project
from workbench.storage import places


def is_trusted(project: Project, path: Path) -> bool:
    shipped = path.resolve().is_relative_to(places.resources().resolve())
    return shipped or not project.programs() or _mark(project, path).exists()


def trust(project: Project, path: Path) -> None:
    mark = _mark(project, path)
    mark.parent.mkdir(exist_ok=True)
    mark.touch()


def _mark(project: Project, path: Path) -> Path:
    programs = [str(p.resolve() if p.is_absolute() else p) for p in map(Path, project.programs())]
    subject = json.dumps([str(path.resolve()), programs])
    return places.state() / "trusted" / hashlib.sha256(subject.encode()).hexdigest()
