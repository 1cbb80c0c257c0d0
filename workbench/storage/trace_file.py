"""TVM's own trace JSON: `[[[kind, inputs, attrs, outputs], ...], [[index, decision], ...]]`."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from workbench.model import wording
from workbench.model.errors import UserError
from workbench.model.traces.trace import Instruction, Trace, as_json, with_decisions
from workbench.model.traces.upgrades import upgraded
from workbench.storage import files

SUFFIX = ".trace.json"
MAX_BYTES = 64_000_000
MAX_NESTING = 16

_Row = tuple[str, tuple[Any, ...], tuple[Any, ...], tuple[str, ...]]
_SHAPE = "[[[kind, inputs, attrs, outputs], ...], [[index, decision], ...]]"


class OpenedTrace(NamedTuple):
    """A trace that was read from a file.

    `notes` say what was upgraded.
    """

    trace: Trace
    notes: list[str]


def is_trace(path: Path) -> bool:
    """Whether the file is a trace, which is a JSON array. A module is a JSON object."""
    if path.suffix.lower() != ".json":
        return False
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(4096).lstrip().startswith("[")
    except (OSError, ValueError):
        return False


def load(path: Path) -> OpenedTrace:
    return decode(files.read_text(path, MAX_BYTES), str(path))


def decode(text: str, origin: str) -> OpenedTrace:
    """Decode a trace, refusing data that is not one.

    A bad instruction is reported later, by the replay.
    """
    if not text.strip():
        raise UserError(f"{origin} is empty.")
    try:
        document = json.loads(text)
        rows, decisions = msgspec.convert(document, tuple[list[_Row], list[tuple[int, Any]]])
        _check_values(document, 0)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise UserError(
            f"{origin} is damaged at {place}: {error.msg}.", line=error.lineno
        ) from None
    except msgspec.ValidationError as error:
        row = re.search(r"\$\[0\]\[(\d+)", str(error))
        subject = f"Instruction {row[1]} of {origin}" if row else origin
        raise UserError(f"{subject} does not fit a trace, {_SHAPE}. {error}.") from None
    except RecursionError:
        raise UserError(f"{origin} nests deeper than the limit of {MAX_NESTING} levels.") from None
    except ValueError:
        raise UserError(
            f"{origin} holds a number that needs more than 64 bits, or text that is not Unicode."
        ) from None
    for index, _ in decisions:
        if not 0 <= index < len(rows):
            raise UserError(
                f"{origin} has a decision for instruction {index}, but only "
                f"{wording.plural(len(rows), 'instruction')}, counted from 0."
            )
    return OpenedTrace(
        *upgraded(with_decisions(tuple(Instruction(*r) for r in rows), dict(decisions)))
    )


def save(trace: Trace, path: Path) -> None:
    files.write_text(path, encode(trace))


def encode(trace: Trace) -> str:
    """One instruction a line, which suits version control and is still one JSON document."""
    rows, decisions = as_json(trace)
    listed = ",\n".join(f"  {json.dumps(row)}" for row in rows)
    return f"[[\n{listed}\n], {json.dumps(decisions)}]\n"


def _check_values(value: Any, depth: int) -> None:
    if depth > MAX_NESTING:
        raise RecursionError
    if isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_values(item, depth + 1)
    elif isinstance(value, str):
        value.encode()
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise ValueError(value)
