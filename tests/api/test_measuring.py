"""Measuring: here, and through TVM's RPC server and tracker, which the tests start on loopback."""

import socket
import threading

import pytest
from tvm import rpc
from tvm.rpc.tracker import Tracker

from tests import schedules
from tests.schedules import CHAIN, DATA, DYNAMIC, MATMUL, setup_of, trace_of
from workbench.api.measuring import ScheduleTimer
from workbench.model.errors import UserError
from workbench.model.project import Checks, Project
from workbench.model.traces import edits
from workbench.model.traces.measurement import MeasureConfig, RpcAddress
from workbench.model.traces.trace import as_json, postproc_start
from workbench.protocol.traces import SampleVariant
from workbench.runner.limits import Interrupted
from workbench.storage import tuning_database

LOOPBACK = "127.0.0.1"
KEY = "test-board"
QUICK = MeasureConfig(repeats=2)


@pytest.fixture
def timer_of(jobs):
    def make(
        source=MATMUL,
        schedule=schedules.tiled,
        measure_config=QUICK,
        hear=None,
        checks=None,
        **fields,
    ):
        jobs.on_event = hear or jobs.on_event
        setup = setup_of(source, trace_of(source, schedule), **fields)
        return ScheduleTimer(jobs, setup, measure_config, Project(checks=checks or Checks()))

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
            "server": RpcAddress("server", LOOPBACK, alone),
            "tracker": RpcAddress("tracker", LOOPBACK, tracker, KEY),
        }
    finally:
        for process in reversed(started):
            process.terminate()


def test_a_schedule_is_timed_against_the_unscheduled_function(timer_of):
    timer = timer_of(measure_config=MeasureConfig(repeats=3))
    baseline, scheduled = timer.baseline(), timer.scheduled()
    assert scheduled.agrees and baseline.agrees
    assert len(baseline.timing.seconds) == len(scheduled.timing.seconds) == 3
    assert min(*baseline.timing.seconds, *scheduled.timing.seconds) > 0


def test_a_schedule_that_changes_the_outputs_is_caught(timer_of, tmp_path):
    (tmp_path / "intrinsic.py").write_text(schedules.INTRINSIC)
    timer = timer_of(CHAIN, schedules.tensorized, plugins=(str(tmp_path / "intrinsic.py"),))
    variant = timer.scheduled()
    assert (variant.check.outcome, variant.timing) == ("differs", None)
    assert "Out differs in" in variant.check.message and "of 256 values" in variant.check.message


def test_the_tolerances_are_the_projects(timer_of, tmp_path):
    (tmp_path / "intrinsic.py").write_text(schedules.INTRINSIC)
    plugins, loose = (str(tmp_path / "intrinsic.py"),), Checks(atol=1e6)
    assert timer_of(CHAIN, schedules.tensorized, checks=loose, plugins=plugins).scheduled().agrees


def test_symbolic_sizes_and_scalars_get_values(timer_of):
    timer = timer_of(DYNAMIC, lambda sch: sch.split(sch.get_loops("B")[0], [None, 5]))
    assert timer.scheduled().agrees


def test_a_schedule_that_does_not_build_says_so(timer_of):
    variant = timer_of(
        MATMUL, lambda sch: sch.bind(sch.get_loops("C")[0], "blockIdx.x")
    ).scheduled()
    assert variant.timing is None and "TVM cannot" in variant.error


def test_variants_differ_and_replay_in_tvm(timer_of):
    heard = []
    variants = list(timer_of(hear=heard.append).variants(4))
    decisions = [as_json(variant.trace)[1] for variant in variants]
    assert all(variant.agrees for variant in variants)
    assert len({str(d) for d in decisions}) == 4 and len({str(d[0]) for d in decisions}) > 1
    assert all(edits.cleared(v.trace) == edits.cleared(variants[0].trace) for v in variants)
    assert {(event.done, event.total) for event in heard if event.total} == {
        (n, 4) for n in range(4)
    }


def test_sampling_ends_when_there_is_nothing_new(timer_of):
    timer = timer_of(MATMUL, lambda sch: sch.sample_categorical([1, 2], [0.5, 0.5], 0))
    assert [as_json(variant.trace)[1] for variant in timer.variants(6)] == [[[0, 1]]]


def test_decisions_that_do_not_apply_are_drawn_again(timer_of):
    def schedule(sch):
        factor = sch.sample_categorical([1, 2, 4, 8], [0.25] * 4, 3)
        sch.split(sch.get_loops("C")[0], [8, factor])

    sound, refused = timer_of(MATMUL, schedule).variants(3)
    assert as_json(sound.trace)[1] == [[0, 2]] and "product of factors" in refused.error


def test_stop_ends_the_sampling(timer_of, jobs):
    timer, made = timer_of(), []
    with pytest.raises(Interrupted, match="Stopped"), jobs:
        for variant in timer.variants(50):
            made.append(variant)
            threading.Timer(0.01, jobs.stop, [False]).start()
    assert len(made) < 5


def test_a_tuned_record_gets_its_post_processing_anew(worker):
    source = (DATA / "matmul.py").read_text()
    trace = tuning_database.load(DATA / "matmul-db").record(0).open().trace
    for seed in (123_456, 654_321, 999_999):
        varied = worker.submit(SampleVariant(setup_of(source, trace, seed=seed), "llvm")).result()
        start = postproc_start(trace)
        assert edits.cleared(varied[:start]) == edits.cleared(trace[:start]) and varied != trace
        text = schedules.replayed(source, as_json(varied)).script()
        assert "T.parallel" in text and "meta_schedule.parallel" not in text


@pytest.mark.parametrize("kind", ["server", "tracker"])
def test_measuring_through_rpc(kind, remotes, timer_of, tmp_path):
    measure_config, heard = MeasureConfig(remote=remotes[kind], repeats=2), []
    timer = timer_of(measure_config=measure_config, hear=heard.append)
    assert timer.baseline().timing.median > 0 and timer.scheduled().agrees
    assert any("Uploading" in event.text for event in heard)
    (tmp_path / "intrinsic.py").write_text(schedules.INTRINSIC)
    plugins = (str(tmp_path / "intrinsic.py"),)
    assert (
        timer_of(CHAIN, schedules.tensorized, measure_config, plugins=plugins)
        .scheduled()
        .check.outcome
        == "differs"
    )


def test_a_wrong_key_is_named(remotes, timer_of):
    tracker = remotes["tracker"]
    with pytest.raises(UserError, match=f"the key 'other'. Its keys: '{KEY}'"):
        timer_of(
            measure_config=MeasureConfig(
                remote=RpcAddress("tracker", LOOPBACK, tracker.port, "other")
            )
        ).baseline()


@pytest.mark.parametrize("kind", ["server", "tracker"])
def test_a_port_where_nothing_listens_is_named(kind, timer_of):
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        port = held.getsockname()[1]
        with pytest.raises(UserError, match=f"Cannot use the RPC {kind} at {LOOPBACK}:{port}"):
            timer_of(
                measure_config=MeasureConfig(remote=RpcAddress(kind, LOOPBACK, port))
            ).baseline()
