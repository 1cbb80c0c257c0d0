"""A cheap mark of the state of some files."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def stamp(names: Iterable[str]) -> str:
    """Changes when one of the files does, or a file in one of the folders."""
    facts: list[object] = []
    for path in map(Path, names):
        try:
            for file in sorted(path.iterdir()) if path.is_dir() else [path]:
                found = file.stat() if file.exists() else None
                facts.append((str(file), found and (found.st_size, found.st_mtime_ns)))
        except OSError as error:  # Whatever goes on to read the file will say so.
            facts.append((str(path), error.errno))
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:24]
