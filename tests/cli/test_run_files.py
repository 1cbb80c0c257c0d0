"""`run --save-run`, `show` and `export`."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import models
from workbench.cli.app import run_command
from workbench.storage import run_file

STORED = Path(__file__).parents[1] / "data" / "run-v1.pwbrun"


@pytest.mark.parametrize(
    ("module", "pipeline", "status"),
    [(models.MLP, "LegalizeOps, FuseOps", 0), (*models.CRASHES, 1)],
    ids=["ok", "crash"],
)
def test_show_repeats_what_run_said(tmp_path, capsys, module, pipeline, status):
    source, saved = models.written(tmp_path, module).path, tmp_path / "a.pwbrun"
    words = ["run", source, "--pipeline", pipeline, "--save-run", str(saved), "--json"]
    assert run_command(words) == status
    said = json.loads(capsys.readouterr().out)
    Path(source).unlink()
    assert run_command(["show", str(saved), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == said
    run = run_file.load(saved)
    assert "@R.function" in run.archive.snapshot(run.spans[-1].before)["main"].text


def test_show_and_export_start_no_process_and_import_no_compiler(tmp_path):
    program = """
import sys
from workbench.cli.app import run_command
sys.addaudithook(lambda event, _: event == "subprocess.Popen" and sys.exit("started a process"))
outputs = ["--csv=t.csv", "--perfetto=t.json", "--html=t.html"]
assert run_command(["show", "--settings", sys.argv[1]]) == 0
assert run_command(["export", sys.argv[1], *outputs]) == 0
assert not {"tvm", "PySide6"} & sys.modules.keys()
"""
    command = [sys.executable, "-c", program, STORED]
    env = {"PYTHONPATH": str(STORED.parents[2])}
    shown = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert "script: build.py --fast" in shown and "in the disabled list" in shown
    rows = csv.DictReader((tmp_path / "t.csv").read_text().splitlines())
    assert [row["outcome"] for row in rows] == ["changed", "changed", "skipped", "changed"]
    assert len(json.loads((tmp_path / "t.json").read_text())["traceEvents"]) == 6
    assert "EliminateCommonSubexpr" in (tmp_path / "t.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("show cut.pwbrun", "truncated"),
        ("show absent.pwbrun --json", "Cannot read"),
        ("export cut.pwbrun --csv t.csv", "truncated"),
        ("export a.pwbrun", "Choose an output"),
        ("export a.pwbrun --csv a.pwbrun", "another name"),
        ("export a.pwbrun --csv absent/t.csv", "no folder"),
        ("export a.pwbrun --project t.txt", "end the name in .pwb"),
    ],
)
def test_mistakes_are_named_and_write_nothing(tmp_path, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED, "a.pwbrun")
    Path("cut.pwbrun").write_bytes(STORED.read_bytes()[:5000])
    assert run_command(words.split()) == 2
    printed = capsys.readouterr()
    assert (printed.out, cause in printed.err) == ("", True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.pwbrun", "cut.pwbrun"]
    assert Path("a.pwbrun").read_bytes() == STORED.read_bytes()
