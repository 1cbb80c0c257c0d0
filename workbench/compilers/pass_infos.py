"""Reads the PassInfo of built passes.

Every compiler's passes follow TVM's interface: each has an `info`, and an instance of the
compiler's `sequential` class also has `passes`.
"""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from workbench.model.catalogue import CatalogueEntry
from workbench.model.gating import PassInfoFields


def own(native: Any) -> PassInfoFields:
    info = native.info
    return PassInfoFields(str(info.name), int(info.opt_level), tuple(map(str, info.required)))


def needs(native: Any, sequential: type) -> tuple[str, ...]:
    """The names that a pass, or any that it holds, declares as required."""
    infos = _nested(native, sequential)
    return tuple(dict.fromkeys(name for info in infos for name in info.required))


def completed(entry: CatalogueEntry, native: Any, sequential: type) -> CatalogueEntry:
    """The catalogue entry, completed with the facts that are known only once the pass is built."""
    info, *inner = _nested(native, sequential)
    return replace(
        entry,
        name=info.name,
        opt_level=info.opt_level,
        requires=info.required,
        inner=tuple(held.name for held in inner),
        needs=needs(native, sequential),
    )


def _nested(native: Any, sequential: Any) -> Iterator[PassInfoFields]:
    yield own(native)
    for held in native.passes if isinstance(native, sequential) else ():
        yield from _nested(held, sequential)
