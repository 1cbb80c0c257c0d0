"""The sizes of what a TVMScript function allocates."""

import math
import re

from workbench.model.graph import Graph, GraphNode

_ARRAY = re.compile(r"([^\[]*)\[(.*)\]")
_SHAPE = re.compile(r"R\.shape\(\[(.*?)\]\)")
_DTYPE = re.compile(r'R\.dtype\("(\w+)"\)')
_WORKSPACE = re.compile(r"T\.TVMBackendAllocWorkspace\((?:[^,()]+, [^,()]+, (\d+),)?")
_WIDTH = re.compile(r"[a-z]+(\d{1,3})(?:_[a-z\d]+?)?(?:x(\d{1,4}))?")
_EXTENTS = re.compile(r"(?:\d{1,19}(?:, \d{1,19}){0,63})?")


def allocations(graph: Graph) -> list[int | None]:
    """Bytes for each allocation, or None where the size is known only when it runs."""
    return [_size(*array) for node in graph.nodes if (array := _allocated(node))]


def _allocated(node: GraphNode) -> tuple[str, str] | None:
    """The dtype and the extents. A tensor that is cut from a storage allocates nothing."""
    if node.op in ("builtin.alloc_tensor", "memory.alloc_storage", "vm.alloc_storage"):
        shape, dtype = _SHAPE.match(node.attributes), _DTYPE.search(node.attributes)
        # A planned storage is sized in bytes, and its dtype is only a hint.
        element = dtype[1] if dtype and node.op != "memory.alloc_storage" else "uint8"
        return element, shape[1] if shape else "?"
    if node.kind == "buffer" and node.attributes.startswith(("T.alloc_", "T.sblock_alloc_")):
        array = _ARRAY.fullmatch(node.type)
        return (array[1], array[2]) if array else ("", "?")
    # LowerTVMBuiltin turns a kernel's allocations into calls of the runtime.
    if workspace := _WORKSPACE.search(node.attributes):
        return "uint8", workspace[1] or "?"
    return None


def _size(dtype: str, extents: str) -> int | None:
    width = _WIDTH.fullmatch(dtype.replace("bool", "uint8").replace("handle", "uint64"))
    if not width or not _EXTENTS.fullmatch(extents):
        return None
    count = math.prod(int(extent) for extent in extents.split(", ") if extent)
    size = (count * int(width[1]) * int(width[2] or 1) + 7) // 8
    return size if size < 2**48 else None
