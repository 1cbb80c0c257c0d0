import signal
import subprocess
import sys
import tempfile

import pytest

from workbench.storage import places, quarantine, scratch

HALF_WAY = """
import os, sys, tempfile, time
from pathlib import Path
from workbench.runner.termination import on_termination
from workbench.storage import files, scratch

on_termination(lambda number: sys.exit(128 + number))
with scratch.owned():
    Path(tempfile.mkdtemp(), "weights.json").write_text("secret")
    if sys.argv[2] == "child" and os.fork():
        time.sleep(60)
    with files.replacing(Path(sys.argv[1])) as draft:
        draft.write_text("half")
        print("writing", flush=True)
        if sys.argv[2] == "child":
            os._exit(1)
        time.sleep(60)
"""


@pytest.fixture
def temporary(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def signal_while_writing(path, number, writer):
    def with_default_signals():
        for each in (signal.SIGINT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    command = [sys.executable, "-c", HALF_WAY, path, writer]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, preexec_fn=with_default_signals, **pipes) as process:
        assert process.stdout.readline() == b"writing\n"
        process.send_signal(number)


@pytest.mark.parametrize("writer", ["application", "child"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_leaves_no_draft_and_no_temporary_file(tmp_path, temporary, number, writer):
    (tmp_path / "out.json").write_text("old")
    signal_while_writing(tmp_path / "out.json", number, writer)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    assert not list(temporary.iterdir())


def test_the_next_start_removes_what_a_kill_left_and_nothing_of_a_live_process(tmp_path, temporary):
    with scratch.owned():
        live = scratch.folder()
        signal_while_writing(tmp_path / "out.json", signal.SIGKILL, "application")
        assert len(list(temporary.iterdir())) == 2 and list(tmp_path.iterdir())
        program = "from workbench.storage import scratch\nwith scratch.owned(): pass"
        subprocess.run([sys.executable, "-c", program], check=True)
        assert list(temporary.iterdir()) == [live] and not list(tmp_path.iterdir())


def test_a_cache_that_cannot_be_written_moves_to_the_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WORKBENCH_HOME", str(tmp_path / "file" / "home"))
    with scratch.owned():
        quarantine.add("stamp", "It crashed.")
        assert quarantine.cause("stamp") == "It crashed."
    assert not places.is_writable(places.state())
