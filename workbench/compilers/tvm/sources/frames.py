"""The IRBuilder frames that were open when something failed, in words."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from unittest.mock import patch

from tvm.script.ir_builder import IRBuilder


@dataclass
class LastBuilder:
    """The builder that was left last. After an exception, its frames are still open."""

    builder: Any = None
    failed: bool = False

    def frames(self) -> str:
        """A line to put after the error's message, or nothing."""
        frames = list(self.builder.frames) if self.failed else []
        return f"\nOpen IRBuilder frames: {' › '.join(map(_describe, frames))}" if frames else ""


@contextmanager
def watching() -> Iterator[LastBuilder]:
    left, leave = LastBuilder(), IRBuilder.__exit__

    def noting(builder: Any, *exception: object) -> None:
        left.builder, left.failed = builder, exception[0] is not None
        leave(builder, *exception)

    with patch.object(IRBuilder, "__exit__", noting):
        yield left


def _describe(frame: Any) -> str:
    kind = type(frame).__name__.removesuffix("Frame")
    match kind:
        case "IRModule":
            return "module"
        case "Function" | "PrimFunc":
            return f"function {frame.name or ''}".strip()
        case "For":
            return f"loop {', '.join(str(var.name) for var in frame.vars)}"
        case "SBlock":
            return f"block {frame.name}"
        case "BlockInit":
            return "init"
        case "BindingBlock" | "Block":
            return "dataflow block" if frame.is_dataflow else "bindings"
    return kind.lower()
