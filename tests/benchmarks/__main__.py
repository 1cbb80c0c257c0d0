"""`make bench`, or `make bench ONLY="pipeline window"`. Exits with 1 if a figure misses."""

import compileall
import importlib
import os
import sys
import tempfile
from pathlib import Path

import workbench


def main():
    topics = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(topics):
        sys.exit(f"No benchmark is called {', '.join(unknown)}. There are {', '.join(topics)}.")
    # As an installation does. The baselines' packages have their bytecode too.
    compileall.compile_dir(workbench.__path__[0], quiet=1)
    missed = 0
    for topic in sys.argv[1:] or topics:
        print(f"\n{topic}", flush=True)
        for figure in importlib.import_module(f"{__package__}.bench_{topic}").measure():
            limit = "" if figure.at_most is None else f"<= {figure.at_most:g}"
            verdict = "" if figure.at_most is None else "ok" if figure.holds else "MISSED"
            value = f"{figure.value:.3g}{figure.unit}"
            detail = figure.detail and f"  [{figure.detail}]"
            print(f"  {value:>9} {limit:8} {verdict:6} {figure.name}{detail}", flush=True)
            missed += not figure.holds
    return bool(missed)


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        sys.exit(main())
