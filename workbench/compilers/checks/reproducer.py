"""Writes a fault as a script that needs only the compiler and NumPy, and fails while it is there.

The script checks results with a copy of the very code that the diagnosis used.
"""

import base64
import textwrap
import zlib
from typing import Any, NamedTuple

import numpy as np

from workbench.compilers.abilities.evaluation import Arguments
from workbench.compilers.checks import agreement
from workbench.compilers.export.embedding import source_of
from workbench.protocol.diagnosis import ReproducerScript, WriteReproducer

_MAX_LITERAL = 64
_STARTED = "Running the passes"
_REPRODUCED = "The fault is there:"

_IMPORTS = """import base64
import faulthandler
import os
import sys
import threading
import time
import traceback
import zlib

import numpy as np


def unpacked(text):
    return zlib.decompress(base64.b64decode(text))
"""

_WATCH_MEMORY = f'''
def watch_memory(megabytes):
    while True:
        with open("/proc/self/statm") as file:
            if int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") > megabytes * 1e6:
                print(f"{_REPRODUCED} it uses over {{megabytes}} MB.", flush=True)
                os._exit(1)
        time.sleep(0.02)
'''

_MAIN = f"""
def main():
    mod = load()
{{before}}    print("{_STARTED}", flush=True)
    try:
{{run}}
    except Exception as error:
        traceback.print_exc()
        sys.exit(f"{_REPRODUCED} {{{{type(error).__name__}}}}: {{{{error}}}}")
{{after}}    print("The fault is gone.")


if __name__ == "__main__":
    main()
"""


class FailingSample(NamedTuple):
    """The inputs on which a wrong result shows, and what they should give."""

    arguments: Arguments
    expected: agreement.Baseline
    tolerance: agreement.Tolerance


def write(
    request: WriteReproducer, definitions: str, sample: FailingSample | None = None
) -> ReproducerScript:
    """`definitions` is the compiler's part. A wrong result needs its `sample`."""
    kind, limits = request.kind, request.project.limits
    parts, before, after = [_IMPORTS, definitions], [], []
    run = ["verify(run(mod))" if kind == "ill-formed" else "result = run(mod)"]
    if kind in ("timeout", "out-of-memory") and limits.megabytes:
        parts.append(_WATCH_MEMORY)
        before.append(
            f"threading.Thread(target=watch_memory, args=[{limits.megabytes}], daemon=True).start()"
        )
    if kind == "timeout":
        before.append(f"faulthandler.dump_traceback_later({limits.seconds!r}, exit=True)")
    if request.mismatch and sample:
        expected = request.mismatch.expected
        parts += [source_of(agreement), f"ARGUMENTS = {_spelled(list(sample.arguments))}"]
        parts.append(f"TOLERANCE = {sample.tolerance!r}\n")
        after = [f"actual = build(result).run({expected.entry!r}, ARGUMENTS)"]
        if request.outside:
            outputs = _spelled(list(sample.expected.outputs))
            parts.append(f"EXPECTED = Baseline({outputs}, {expected.noise!r})\n")
            after.append("expected = recast(EXPECTED, actual)")
        else:
            function = f"lambda given: program.run({expected.entry!r}, given)"
            made_up = not request.project.checks.arrays
            before = [
                "program = build(mod)",
                f"expected = baseline({function}, ARGUMENTS, TOLERANCE, mask={made_up})",
            ]
        after += [
            "if found := difference(expected, actual, ARGUMENTS, TOLERANCE):",
            f'    sys.exit(f"{_REPRODUCED} {{found}}.")',
        ]
    main = _MAIN.format(before=_block(before, 1), run=_block(run, 2)[:-1], after=_block(after, 1))
    lead = f"{request.summary}\n\nThis script exits with a status other than 0 while that is so."
    lines = (line for text in lead.splitlines() for line in textwrap.wrap(text, 96) or [""])
    printable = ("".join(filter(str.isprintable, line)) for line in lines)
    # The first two lines of a file may declare its encoding, so neither is the user's text.
    comment = ["#!/usr/bin/env python3", "#", *(f"# {line}".rstrip() for line in printable), ""]
    sign = {"crash": _STARTED, "timeout": "Timeout ("}.get(kind, _REPRODUCED)
    return ReproducerScript("\n".join([*comment, *parts, main]), sign)


def packed(data: bytes) -> str:
    """An expression, in a reproducer, for these bytes."""
    return f'unpacked("{base64.b64encode(zlib.compress(data, 1)).decode()}")'


def _spelled(value: Any) -> str:
    if isinstance(value, list):
        items = "".join(f"{_spelled(item)},\n" for item in value)
        return f"[\n{textwrap.indent(items, '    ')}]"
    if isinstance(value, np.ma.MaskedArray):
        data, mask = _spelled(value.data), _spelled(np.ma.getmaskarray(value))
        return f"np.ma.array({data}, mask={mask})" if value.mask.any() else data
    if not isinstance(value, np.ndarray):
        return f"float('{value}')" if isinstance(value, float) else repr(value)
    dtype = value.dtype.name
    if 0 < value.size <= _MAX_LITERAL and value.dtype.kind in "biuf" and np.isfinite(value).all():
        return f"np.array({value.tolist()!r}, {dtype!r})"
    return f"np.frombuffer({packed(value.tobytes())}, {dtype!r}).reshape({value.shape!r})"


def _block(lines: list[str], depth: int) -> str:
    return "".join(f"{'    ' * depth}{line}\n" for line in lines)
