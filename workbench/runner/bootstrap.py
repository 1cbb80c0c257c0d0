"""`python bootstrap.py MODULE [ARGS...]` runs one of our modules in any interpreter.

Only the `workbench` package is made importable. The folder around it may be the application's
site-packages, whose TVM would hide the interpreter's own. This file must parse in a Python that is
too old for the rest, to be able to say so.
"""

import importlib.util
import runpy
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
NEEDED = ("msgspec", "numpy", "platformdirs", "psutil")


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        oldest = ".".join(map(str, OLDEST_PYTHON))
        sys.exit(f"It is Python {sys.version.split()[0]}. Choose {oldest} or later.")
    here = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry) != here]
    spec = importlib.util.spec_from_file_location("workbench", here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["workbench"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)

    from workbench.model.errors import how_to_install

    absent = [name for name in NEEDED if not importlib.util.find_spec(name)]
    if absent:
        sys.exit(f"It lacks {', '.join(absent)}. {how_to_install(*absent)}")
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
