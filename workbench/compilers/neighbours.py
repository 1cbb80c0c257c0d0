"""The Python files that a user's script or plugin imports from its own folder."""

import sys
from collections.abc import Collection
from pathlib import Path
from types import ModuleType


def imported_beside(path: Path, known: Collection[str]) -> dict[str, str]:
    """The file of each module, other than the `known`, that is `path` or was found beside it.

    A library that merely lies under that folder, as in a virtual environment, is no neighbour.
    """
    found = {}
    for name in sorted(sys.modules.keys() - known):
        module, top = sys.modules[name], path.parent / name.partition(".")[0]
        file = Path(vars(module).get("__file__") or "") if isinstance(module, ModuleType) else None
        if file is None:
            continue
        near = file.is_relative_to(top) or file == top.with_suffix(".py")
        if file == path or (near and file.suffix == ".py"):
            found[name] = str(file)
    return found
