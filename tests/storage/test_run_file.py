import shutil
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests import runs
from workbench.model import recording
from workbench.model.errors import UserError
from workbench.model.ir import Function, PackedFunction
from workbench.model.project import Project
from workbench.model.run import Failure, Invocation, Remark, Run, Span
from workbench.storage import run_entries, run_file
from workbench.storage.run_entries import RunFileEntry, RunHeader

STORED = Path(__file__).parents[1] / "data" / "run-v1.pwbrun"
HEADER = RunHeader(Project(), 0.0, {}, "", "ok")
SPAN = Span(0, None, 0, "A", None, "step", None, 0.0, 0, "changed", 1.0, 1.0, 1)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("runs é") / "a run?#.PWBRUN"


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(STORED, tmp_path))


def execute(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


@given(runs.runs())
def test_any_run_comes_back_as_it_was(scratch, run):
    run_file.save(run, scratch)
    assert runs.contents(run_file.load(scratch)) == runs.contents(run)


def test_a_real_run_comes_back_with_each_function_once(project_of, run_of, engine, tmp_path):
    run = run_of(project_of("LegalizeOps, Normalize, FoldConstant", instruments=["IRSize"]))
    run_file.save(engine.printed(run).result(), tmp_path / "a.pwbrun")
    assert runs.contents(run_file.load(tmp_path / "a.pwbrun")) == runs.contents(run)
    stored = [
        digest for (digest,) in execute(tmp_path / "a.pwbrun", "SELECT digest FROM functions")
    ]
    used = [digest for listing in run.archive.listings.values() for digest in listing.values()]
    assert sorted(stored) == sorted(set(used)) and len(used) > len(stored)


def test_version_1_still_opens():
    run = run_file.load(STORED)
    assert (run.status, run.command) == ("ok", ("build.py", "--fast"))
    assert [(span.name, span.outcome) for span in run.spans] == [
        ("sequential", "changed"),
        ("EliminateCommonSubexpr", "changed"),
        ("FuseOps", "skipped"),
        ("LegalizeOps", "changed"),
    ]
    assert run.project.context.disabled == ("FuseOps",)
    assert run.archive.snapshot(0)["main"].text.count("R.matmul") == 2
    assert "matmul" in run.archive.snapshot(run.final)
    assert recording.parts(run)[0].input in run.archive.functions


def test_version_2_opens_and_is_what_is_written(tmp_path):
    stored = STORED.with_name("run-v2.pwbrun")
    run = run_file.load(stored)
    assert (run.status, run.project.context.threads) == ("ok", 3)
    assert run.archive.snapshot(run.final)["main"].structural_hash
    run_file.save(run, tmp_path / "again.pwbrun")
    for path in (stored, tmp_path / "again.pwbrun"):
        assert execute(path, "PRAGMA user_version") == [(2,)]


@given(st.integers(0, STORED.stat().st_size - 1))
def test_a_file_cut_anywhere_is_refused(scratch, length):
    scratch.write_bytes(STORED.read_bytes()[:length])
    with pytest.raises(UserError, match=r"truncated|empty"):
        run_file.load(scratch)


@given(st.dictionaries(st.integers(0, STORED.stat().st_size - 1), st.integers(0, 255), max_size=40))
def test_a_damaged_file_is_refused_or_holds_the_same_run(scratch, changes):
    data = bytearray(STORED.read_bytes())
    for place, value in changes.items():
        data[place] = value
    scratch.write_bytes(data)
    with suppress(UserError):
        run, whole = run_file.load(scratch), run_file.load(STORED)
        # Losing its last rows makes it a recording that was cut short.
        assert run.status == "crash" or runs.contents(run) == runs.contents(whole)


def test_foreign_files_are_refused(tmp_path):
    execute(tmp_path / "other.db", "CREATE TABLE entries (id, data)")
    (tmp_path / "text.pwbrun").write_text('{"format": "pass-workbench-project"}')
    for name in ("other.db", "text.pwbrun"):
        with pytest.raises(UserError, match="not a Pass Workbench run file"):
            run_file.load(tmp_path / name)
    with pytest.raises(UserError, match="it is not a file"):
        run_file.load(tmp_path)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 3", "version 3.*Upgrade"),
        ("CREATE VIEW extra AS SELECT 1", "tables are not those of a run"),
        ("DELETE FROM entries", "holds no run"),
        ("DELETE FROM entries WHERE id = 2", "out of order"),
        ("DELETE FROM functions WHERE id = 1", "is missing"),
        ("UPDATE functions SET digest = 'x'", "another's digest"),
        ("UPDATE entries SET data = 'text'", "damaged"),
    ],
)
def test_an_altered_file_names_its_fault(copy, statement, cause):
    execute(copy, statement)
    with pytest.raises(UserError, match=cause):
        run_file.load(copy)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (RunFileEntry(HEADER, [replace(SPAN, index=1)]), "out of order"),
        (RunFileEntry(HEADER, [replace(SPAN, parent=0)]), "does not fit"),
        (RunFileEntry(HEADER, [replace(SPAN, after=10**9)]), "snapshot that is missing"),
        (RunFileEntry(HEADER, [replace(SPAN, end=float("nan"))]), "no valid time"),
        (
            RunFileEntry(HEADER, [replace(SPAN, outcome="running", end=None)]),
            "one of its passes has not",
        ),
        (RunFileEntry(HEADER, log=[Remark(3, "")]), "pass 3, which is missing"),
        (RunFileEntry(HEADER, listings={0: 5}), "repeats one that is missing"),
        (
            RunFileEntry(
                HEADER, invocations=[Invocation("", Project().context, ("", 0), True, "x")]
            ),
            "input",
        ),
    ],
)
def test_an_entry_that_makes_no_sense_is_refused(copy, entry, cause):
    execute(copy, "DELETE FROM entries")
    execute(copy, "INSERT INTO entries VALUES (1, ?)", entry.packed())
    with pytest.raises(UserError, match=cause):
        run_file.load(copy)


def test_an_entry_is_not_expanded_past_the_limit(copy, monkeypatch):
    monkeypatch.setattr(run_entries, "MAX_ENTRY_BYTES", 100_000)
    execute(copy, "UPDATE entries SET data = ?", zlib.compress(bytes(10_000_000)))
    with pytest.raises(UserError, match="past the limit of 100 kB"):
        run_file.load(copy)


def test_saving_refuses_a_run_under_way_and_a_file_of_another_kind(tmp_path):
    with pytest.raises(UserError, match="still under way"):
        run_file.save(Run(Project()), tmp_path / "a.pwbrun")
    (tmp_path / "model.py").write_text("mine")
    with pytest.raises(UserError, match="left as it is"):
        run_file.save(Run(Project(), status="ok"), tmp_path / "model.py")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("model.py", "mine")]


def test_a_reader_follows_a_recording(copy):
    run, packed = Run(Project()), PackedFunction.of(Function("tvmscript", "x"))
    with (
        closing(run_file.record(run, copy)) as writer,
        closing(run_file.RunFileReader(copy)) as reader,
    ):
        assert (reader.run.status, reader.run.spans) == ("running", [])
        run.archive.add({0: {"main": packed.digest}}, [packed])
        run.spans, run.snapshots = [replace(SPAN, outcome="running", end=None, after=None)], 1
        for _ in range(2):
            writer.flush()
            reader.catch_up()
            assert runs.contents(reader.run) == runs.contents(run)
            run.interrupt("error", "no luck")
    assert reader.run.failure == Failure(0, "no luck")


def test_a_recorder_killed_in_the_middle_of_an_entry_leaves_the_earlier_ones(copy):
    execute(copy, "DELETE FROM entries WHERE id > 3")
    program = (
        "import os, sqlite3, sys; database = sqlite3.connect(sys.argv[1]);"
        "database.execute('PRAGMA cache_size = 1');"
        "database.execute('INSERT INTO entries (data) VALUES (randomblob(1e6))'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", program, copy], check=False)
    assert Path(f"{copy}-journal").exists()
    run = run_file.load(copy)
    assert (run.status, run.culprit().name) == ("crash", "EliminateCommonSubexpr")
