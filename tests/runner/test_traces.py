"""Measuring: here, and through TVM's RPC server and tracker, which the tests start on loopback."""

import socket
import threading

import pytest
from tvm import rpc
from tvm.rpc.tracker import Tracker

from tests import schedules
from tests.schedules import CHAIN, DATA, DYNAMIC, MATMUL, setup_of, trace_of
from workbench.model.errors import UserError
from workbench.model.traces import edits
from workbench.model.traces.measurement import Bench, Remote
from workbench.model.traces.trace import as_json, postproc_start
from workbench.protocol.traces import Vary
from workbench.runner.task import Interrupted
from workbench.runner.traces import Trial
from workbench.storage import tuning_database

LOOPBACK = "127.0.0.1"
KEY = "test-board"
QUICK = Bench(repeats=2)


@pytest.fixture
def trial_of(worker):
    def make(source=MATMUL, schedule=schedules.tiled, bench=QUICK, hear=lambda e: None, **fields):
        return Trial(worker, setup_of(source, trace_of(source, schedule), **fields), bench, hear)

    return make


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def remotes():
    """A tracker, a server that has registered with it, and a server on its own."""
    started = []

    def start(kind, **options):
        port = free_port()
        started.append(kind(LOOPBACK, port, port + 1, silent=True, **options))
        return started[-1].port

    try:
        tracker = start(Tracker)
        start(rpc.Server, key=KEY, tracker_addr=(LOOPBACK, tracker))
        alone = start(rpc.Server)
        # A request is answered only once the server has registered.
        rpc.connect_tracker(LOOPBACK, tracker).request(KEY)
        yield {
            "server": Remote("server", LOOPBACK, alone),
            "tracker": Remote("tracker", LOOPBACK, tracker, KEY),
        }
    finally:
        for process in reversed(started):
            process.terminate()


def test_a_schedule_is_timed_against_the_unscheduled_function(trial_of):
    trial = trial_of(bench=Bench(repeats=3))
    baseline, scheduled = trial.baseline(), trial.scheduled()
    assert scheduled.sound and baseline.mismatch is None
    assert len(baseline.seconds) == len(scheduled.timing.seconds) == 3
    assert min(*baseline.seconds, *scheduled.timing.seconds) > 0


def test_a_schedule_that_changes_the_outputs_is_caught(trial_of, tmp_path):
    (tmp_path / "intrinsic.py").write_text(schedules.INTRINSIC)
    trial = trial_of(CHAIN, schedules.tensorized, plugins=(str(tmp_path / "intrinsic.py"),))
    variant = trial.scheduled()
    assert not variant.sound and variant.timing.mismatch.startswith("Out differs in")
    assert "of 256 values" in variant.timing.mismatch


def test_symbolic_sizes_and_scalars_get_values(trial_of):
    trial = trial_of(DYNAMIC, lambda sch: sch.split(sch.get_loops("B")[0], [None, 5]))
    assert trial.scheduled().sound


def test_a_schedule_that_does_not_build_says_so(trial_of):
    variant = trial_of(
        MATMUL, lambda sch: sch.bind(sch.get_loops("C")[0], "blockIdx.x")
    ).scheduled()
    assert variant.timing is None and "TVM cannot build" in variant.error


def test_variants_differ_and_replay_in_tvm(trial_of):
    heard = []
    variants = list(trial_of(hear=heard.append).variants(4))
    decisions = [as_json(variant.trace)[1] for variant in variants]
    assert all(variant.sound for variant in variants)
    assert len({str(d) for d in decisions}) == 4 and len({str(d[0]) for d in decisions}) > 1
    assert all(edits.cleared(v.trace) == edits.cleared(variants[0].trace) for v in variants)
    assert {(event.done, event.total) for event in heard} == {(n, 4) for n in range(4)}


def test_sampling_ends_when_there_is_nothing_new(trial_of):
    trial = trial_of(MATMUL, lambda sch: sch.sample_categorical([1, 2], [0.5, 0.5], 0))
    assert [as_json(variant.trace)[1] for variant in trial.variants(6)] == [[[0, 1]]]


def test_decisions_that_do_not_apply_are_drawn_again(trial_of):
    def schedule(sch):
        factor = sch.sample_categorical([1, 2, 4, 8], [0.25] * 4, 3)
        sch.split(sch.get_loops("C")[0], [8, factor])

    sound, refused = trial_of(MATMUL, schedule).variants(3)
    assert as_json(sound.trace)[1] == [[0, 2]] and "product of factors" in refused.error


def test_stop_ends_the_sampling(trial_of):
    trial, made = trial_of(), []
    with pytest.raises(Interrupted, match="Stopped"):
        for variant in trial.variants(50):
            made.append(variant)
            threading.Timer(0.01, trial.stop).start()
    assert len(made) < 5


def test_a_tuned_record_gets_its_post_processing_anew(worker):
    source = (DATA / "matmul.py").read_text()
    trace = tuning_database.load(DATA / "matmul-db").record(0).open().trace
    for seed in (123_456, 654_321, 999_999):
        varied = worker.submit(Vary(setup_of(source, trace, seed=seed), "llvm")).result()
        start = postproc_start(trace)
        assert edits.cleared(varied[:start]) == edits.cleared(trace[:start]) and varied != trace
        text = schedules.replayed(source, as_json(varied)).script()
        assert "T.parallel" in text and "meta_schedule.parallel" not in text


@pytest.mark.parametrize("kind", ["server", "tracker"])
def test_measuring_through_rpc(kind, remotes, trial_of, tmp_path):
    bench, heard = Bench(remote=remotes[kind], repeats=2), []
    trial = trial_of(bench=bench, hear=heard.append)
    assert trial.baseline().median > 0 and trial.scheduled().sound
    assert any("Uploading" in event.text for event in heard)
    (tmp_path / "intrinsic.py").write_text(schedules.INTRINSIC)
    plugins = (str(tmp_path / "intrinsic.py"),)
    assert trial_of(CHAIN, schedules.tensorized, bench, plugins=plugins).scheduled().timing.mismatch


def test_a_wrong_key_is_named(remotes, trial_of):
    tracker = remotes["tracker"]
    with pytest.raises(UserError, match=f"the key 'other'. Its keys: '{KEY}'"):
        trial_of(bench=Bench(remote=Remote("tracker", LOOPBACK, tracker.port, "other"))).baseline()


@pytest.mark.parametrize("kind", ["server", "tracker"])
def test_a_port_where_nothing_listens_is_named(kind, trial_of):
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        port = held.getsockname()[1]
        with pytest.raises(UserError, match=f"Cannot use the RPC {kind} at {LOOPBACK}:{port}"):
            trial_of(bench=Bench(remote=Remote(kind, LOOPBACK, port))).baseline()
