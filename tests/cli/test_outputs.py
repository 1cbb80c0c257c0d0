"""No command destroys a file, and each writes its files whatever becomes of its report."""

import io
import os
import shutil
import signal
from pathlib import Path

import pytest

from tests import models
from tests.schedules import DATA
from workbench.storage import project_file, run_file


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*.*") if path.suffix != ".pyc"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run matmul.py --pipeline ApplyTrace('t.json') -o t.json", "t.json"),
        ("run module.py --plugin mine.py --pipeline Normalize -o helper.py", "is an input"),
        ("run module.py --save-project p.pwb --save-run p.pwb", "Two outputs"),
        ("run module.py --save-script matmul.py", "is a module"),
        ("run dump/000_Normalize.py --pipeline Normalize --instrument DumpIR('dump')", "DumpIR"),
        ("export a.pwbrun --html b.pwbrun", "is a run"),
        ("export a.pwbrun --perfetto t.json", "is a trace"),
    ],
)
def test_an_output_that_would_destroy_a_file_is_refused(cli, words, cause):
    shutil.copy(DATA / "matmul.py", ".")
    shutil.copy(DATA / "matmul.trace.json", "t.json")
    for name in ("a.pwbrun", "b.pwbrun"):
        shutil.copy(DATA.parent / "run-v1.pwbrun", name)
    Path("mine.py").write_text("import helper")
    Path("helper.py").write_text("N = 4")
    Path("dump").mkdir()
    Path("dump/000_Normalize.py").write_text(models.MLP)
    before = contents()
    status, out, err = cli(*words.split())
    assert (status, out) == (2, "") and cause in err
    assert contents() == before


def test_a_command_can_be_repeated_with_the_same_outputs(cli):
    words = [
        "--pipeline",
        "Normalize",
        "-o",
        "o.py",
        "--save-script",
        "s.py",
        "--save-run",
        "r.pwbrun",
    ]
    words += ["--save-project", "p.pwb", "--instrument", "DumpIR('.')"]
    assert [cli("run", source, *words)[0] for source in ("module.py", "p.pwb")] == [0, 0]


def test_files_are_written_though_nobody_reads_the_report(cli, monkeypatch):
    class Closed(io.StringIO):
        def write(self, text):
            if text:
                raise BrokenPipeError

    monkeypatch.setattr("sys.stdout", Closed())
    monkeypatch.setattr("sys.stderr", Closed())
    words = [
        "--save-run",
        "r.pwbrun",
        "--save-project",
        "p.pwb",
        "-o",
        "o.json",
        "--save-script",
        "s.py",
        "--json",
    ]
    with pytest.raises(BrokenPipeError):
        cli("run", "module.py", "--pipeline", "PrintIR", *words)
    assert run_file.load(Path("r.pwbrun")).status == "ok"
    assert project_file.load(Path("p.pwb")).pipeline
    assert Path("o.json").exists() and Path("s.py").exists()


def test_ctrl_c_saves_the_run_and_runs_no_pass_again(cli):
    Path("slow.py").write_text(
        "import os, signal, time, tvm\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def counts(mod, ctx):\n"
        f"    open({str(Path('calls').absolute())!r}, 'a').write('x')\n"
        "    return mod\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def hangs(mod, ctx):\n"
        f"    os.kill({os.getpid()}, signal.SIGINT)\n"
        "    time.sleep(60)\n"
    )
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    words = ["--plugin", "slow.py", "--pipeline", "counts, hangs", "--save-script", "s.py"]
    status, _, err = cli("run", "module.py", *words, "--save-run", "r.pwbrun")
    signal.signal(signal.SIGINT, before)
    run = run_file.load(Path("r.pwbrun"))
    assert (status, run.status, Path("calls").read_text()) == (1, "cancelled", "x")
    assert [span.label for span in run.steps()] == ["counts", "hangs"]
    assert Path("s.py").exists() and "lacks all of the run's IR" in err


def test_an_output_does_not_replace_a_file_that_a_pass_reads(cli):
    Path("table.json").write_text("[1]")
    Path("reading.py").write_text(
        "import tvm, pathlib\n"
        "@tvm.transform.module_pass(opt_level=0)\n"
        "def Reads(mod, ctx):\n"
        "    pathlib.Path(__file__).with_name('table.json').read_text()\n"
        "    return mod\n"
    )
    options = ("--plugin", "reading.py", "--pipeline", "Reads", "-o", "table.json")
    status, _, err = cli("run", "module.py", *options)
    assert (status, Path("table.json").read_text()) == (2, "[1]") and "a pass reads it" in err
