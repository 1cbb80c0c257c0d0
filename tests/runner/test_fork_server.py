"""A forked worker is as good as one that was started afresh."""

import os
import signal
import sys

import psutil
import pytest

from tests import models
from workbench.model.project import Input, Project
from workbench.protocol.messages import Logged
from workbench.protocol.runs import DescribeCompiler, LoadInput
from workbench.runner.limits import Interrupted
from workbench.runner.worker import Worker

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has the fork server.")


def server_of(worker):
    worker.submit(DescribeCompiler(Project())).result(120)
    return psutil.Process(worker.pid).parent().parent()


def printed_by_a_new_worker(expression, folder):
    script = folder / "asks.py"
    script.write_text(f"import os, random, numpy\nprint({expression})\n{models.MLP}")
    events = []
    with Worker() as fresh:
        fresh.submit(LoadInput(Project(Input(str(script)))), events.append).result(120)
    return "".join(event.text for event in events if isinstance(event, Logged)).strip()


@pytest.fixture
def server(worker):
    """Keeps one running, so that the workers of a test share it."""
    with Worker() as holder:
        yield server_of(holder)


def test_workers_share_a_server_and_have_no_descriptor_of_each_other(server):
    assert "workbench.runner.fork_server" in server.cmdline()
    with Worker() as first, Worker() as second:
        assert server_of(first) == server_of(second) == server
        assert psutil.Process(first.pid).num_fds() == psutil.Process(second.pid).num_fds()
        assert os.getpgid(first.pid) == first.pid


def test_each_worker_draws_its_own_random_numbers(server, tmp_path):
    draws = "random.random(), numpy.random.rand()"
    first, second = (printed_by_a_new_worker(draws, tmp_path).split() for _ in range(2))
    assert len({*first, *second}) == 4


def test_a_worker_gets_the_present_folder_and_variables(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WORKBENCH_COLOUR", "é")
    assert printed_by_a_new_worker("os.environ['WORKBENCH_COLOUR']", tmp_path) == "é"
    with Worker() as fresh:
        assert server_of(fresh) == server
        assert psutil.Process(fresh.pid).cwd() == str(tmp_path)


def test_a_changed_installation_is_imported_again_and_no_server_is_left(tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    patch = tmp_path / "site" / "sitecustomize.py"
    patch.write_text("import os; os.edition = 'old'")
    monkeypatch.setenv("PYTHONPATH", str(patch.parent))
    with Worker() as holder:
        server = server_of(holder)
        assert printed_by_a_new_worker("os.edition", tmp_path) == "old"
        patch.write_text("import os; os.edition = 'edited'")
        assert printed_by_a_new_worker("os.edition", tmp_path) == "edited"
        assert server_of(holder) == server
    assert not server.is_running()


def test_a_worker_outlives_its_server_and_is_still_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("ITS_OWN_SERVER", "1")
    (tmp_path / "dies.py").write_text("import os; os.abort()")
    with Worker() as worker:
        server_of(worker).send_signal(signal.SIGKILL)
        with pytest.raises(Interrupted, match="SIGABRT"):
            worker.submit(LoadInput(Project(Input(str(tmp_path / "dies.py"))))).result(120)
        assert worker.submit(DescribeCompiler(Project())).result(120).passes


def test_stop_does_not_wait_for_an_import_that_hangs(tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "importing")
    hangs = f"import time; open({str(tmp_path / 'importing')!r}, 'w').close(); time.sleep(600)"
    (tmp_path / "tvm.py").write_text(hangs)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    before = set(psutil.Process().children())
    with Worker() as worker:
        task = worker.submit(DescribeCompiler(Project()))
        (tmp_path / "importing").read_bytes()
        task.stop()
        assert task.exception(30).status == "cancelled"
    assert set(psutil.Process().children()) <= before
