"""Faults for tests and benchmarks of diagnosis: real ones in stock passes, and planted ones."""

import json
import subprocess
import sys
from pathlib import Path

DATA = Path(__file__).parent / "data"
PLANTED = str(DATA / "planted.py")
HAZARDS = str(DATA / "planted_hazards.py")
CASES = sorted(folder.name for folder in (DATA / "faults").iterdir())

_WITHOUT_WORKBENCH = (
    "import runpy, sys; sys.modules.update(dict.fromkeys(['workbench', 'onnx', 'msgspec']));"
    "runpy.run_path(sys.argv[1], run_name='__main__')"
)


def case(name):
    """The module's file, and the passes with the right diagnosis."""
    folder = DATA / "faults" / name
    return folder / "module.py", json.loads((folder / "case.json").read_text(encoding="utf-8"))


def run_alone(text, folder):
    """Run a script where it cannot import the workbench, and give the finished process."""
    script = Path(folder, "alone.py")
    script.write_text(text, encoding="utf-8")
    command = [sys.executable, "-c", _WITHOUT_WORKBENCH, script]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, cwd=folder)


def relax_module(parameters, *lines, others=""):
    """TVMScript for a `main` with these parameters and this body."""
    body = "".join(f"        {line}\n" for line in lines)
    return (
        f"@I.ir_module\nclass Module:\n{others}    @R.function\n    def main({parameters}):\n{body}"
    )
