"""`workbench record` as a user runs it, with plain `python` as the oracle."""

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import workbench
from tests import models
from workbench.storage import run_file

LOAD = "import tvm\nfrom tvm.relax import transform\nmod = tvm.script.from_source({!r})\n"
RECORD = ("-m", "workbench", "record", "-o", "out.pwbrun")


@pytest.fixture(autouse=True)
def _in_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(workbench.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)


def python(*words, script=None, given=""):
    if script is not None:
        Path("script.py").write_text(script, encoding="utf-8", newline="")
    command = [sys.executable, *words]
    done = subprocess.run(command, capture_output=True, text=True, input=given, timeout=120)
    return done.returncode, done.stdout, re.sub(r"(?m)^\[\d\d:\d\d:\d\d\]", "", done.stderr)


def recorded():
    return run_file.load(Path("out.pwbrun"))


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("", "ok"),
        ("import os\nos._exit(0)", "ok"),
        ("import os\nos._exit(3)", "error"),
        ("import os\nos.execlp('echo', 'echo', 'next')", "ok"),
        ("\ufeffimport sys\r\nprint('é', sys.argv, input())\r\nsys.exit(0)\r\n", "ok"),
        (
            "import atexit, sys, sibling\n"
            "atexit.register(lambda: print(sys.modules['__main__'].__file__, sys.argv))\n"
            "print(__name__, __file__, __spec__, sys.path, sys.flags, 'tvm' in sys.modules)\n"
            "sys.exit(7)",
            "error",
        ),
        ("raise SystemExit('no model')", "error"),
        ("def f():\n    {}[1]\nf()", "error"),
        ("def f(:", "error"),
        ("raise KeyboardInterrupt", "cancelled"),
        (
            "import multiprocessing as m\n"
            "def f(): print('child')\n"
            "if __name__ == '__main__':\n"
            "    p = m.get_context('spawn').Process(target=f); p.start(); p.join()",
            "ok",
        ),
    ],
)
def test_arguments_streams_and_exit_status_are_the_scripts_own(script, status):
    Path("sibling.py").touch()
    words = ("script.py", "-o", "x y", "--help", "--", "--python")
    assert python(*RECORD, *words, script=script, given="in\n") == python(*words, given="in\n")
    assert (recorded().status, recorded().command) == (status, ("script.py",))


def test_a_script_with_tvm_is_recorded_to_its_end_and_keeps_its_traceback():
    script = LOAD.format(models.RAISES[0]) + (
        "import atexit, sys\n"
        "atexit.register(lambda: transform.DeadCodeElimination()(mod))\n"
        "print(any(name.startswith('PySide') for name in sys.modules))\n"
        "transform.Normalize()(mod)\n"
        "transform.CombineParallelMatmul()(mod)\n"
    )
    assert python(*RECORD, "script.py", script=script) == python("script.py")
    run = recorded()
    assert [(span.name, span.outcome) for span in run.spans] == [
        ("Normalize", "unchanged"),
        ("CombineParallelMatmul", "failed"),
        ("DeadCodeElimination", "unchanged"),
    ]
    assert (run.status, run.culprit().name) == ("error", "CombineParallelMatmul")


def test_a_segfault_leaves_a_file_that_names_the_pass_and_makes_a_project():
    script = LOAD.format(models.CRASHES[0])
    script += "transform.LiftTransformParams()(transform.Normalize()(mod))"
    assert python(*RECORD, "script.py", script=script)[0] == -signal.SIGSEGV
    status, shown, _ = python("-m", "workbench", "show", "out.pwbrun", "--json")
    document = json.loads(shown)
    assert (status, document["status"]) == (0, "crash")
    assert document["failure"]["pass"] == "relax.transform.LiftTransformParams"
    run = recorded()
    assert "num_input" in run.archive.snapshot(run.culprit().before)["main"].text

    assert python("-m", "workbench", "export", "out.pwbrun", "--project", "p.pwb") == (0, "", "")
    assert "LiftTransformParams" in Path("p.pwb").read_text()
    assert python("-m", "workbench", "export", "out.pwbrun", "--project=p.pwb", "--part=2")[0] == 2


def test_killing_the_command_kills_the_script_and_names_its_own_pass():
    script = LOAD.format(models.MLP) + (
        "import time\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def Stalls(mod, context):\n"
        "    open('stalled', 'w'); time.sleep(120)\n"
        "tvm.transform.Sequential([transform.LegalizeOps(), Stalls])(mod)\n"
    )
    Path("script.py").write_text(script)
    with subprocess.Popen([sys.executable, *RECORD, "script.py"]) as process:
        while process.poll() is None and not Path("stalled").exists():
            time.sleep(0.05)
        live = recorded()
        process.kill()
    assert (live.status, live.spans[-1].outcome) == ("running", "running")
    document = json.loads(python("-m", "workbench", "show", "out.pwbrun", "--json")[1])
    assert (document["failure"]["pass"], document["failure"]["step"]) == ("Stalls", [0, 1])
    assert [found["outcome"] for found in document["passes"]] == ["failed", "changed", "failed"]


def test_a_recording_whose_file_cannot_grow_reads_as_cut_short():
    script = LOAD.format(models.MLP) + (
        "import os, resource\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize('out.pwbrun') + 20_000,) * 2)\n"
        "for i in range(150):\n"
        "    mark = lambda m, _: m.with_attr('i', i)\n"
        "    mod = tvm.transform.module_pass(mark, opt_level=0, name=f'P{i}')(mod)\n"
        "print('done')"
    )
    status, printed, complaint = python(*RECORD, "script.py", script=script)
    assert (status, printed) == (0, "done\n") and "stopped early" in complaint
    run = recorded()
    assert 0 < len(run.spans) < 150 and run.culprit() is None
    assert run.status == "cancelled" and "cut short" in run.failure.message
    assert "failed" not in python("-m", "workbench", "show", "out.pwbrun")[1]


def test_the_chosen_interpreter_runs_the_script(tmp_path):
    other = tmp_path / "other"
    other.write_text(f'#!/bin/sh\nCHOSEN=yes exec "{sys.executable}" "$@"\n')
    other.chmod(0o755)
    script = "import os; print(os.environ.get('CHOSEN'))"
    script += "; import sys; print(sys.argv[1:])"
    words = (*RECORD, "--python", other, "script.py", "-o", "--", "--help")
    assert python(*words, script=script) == (0, "yes\n['-o', '--', '--help']\n", "")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("-o", "out.pwbrun", "absent.py"), "Cannot read absent.py"),
        (("-o", "script.py", "script.py"), "another name"),
        (("-o", "notes.txt", "script.py"), "was left as it is"),
        (("-o", "absent/out.pwbrun", "script.py"), "no folder"),
        (("script.py",), "--output"),
    ],
)
def test_bad_usage_runs_nothing_and_loses_nothing(words, cause):
    Path("notes.txt").write_text("mine")
    status, printed, complaint = python("-m", "workbench", "record", *words, script="print(1)")
    assert (status, printed) == (2, "")
    assert cause in complaint and "Traceback" not in complaint
    assert (Path("notes.txt").read_text(), Path("script.py").read_text()) == ("mine", "print(1)")


def test_the_notebook_recorder_imports_no_qt():
    script = "import sys, workbench.notebook; print([m for m in sys.modules if 'PySide' in m])"
    assert python("script.py", script=script)[:2] == (0, "[]\n")
