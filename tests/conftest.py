import os

import pytest
from hypothesis import settings

from workbench.model.project import Project
from workbench.protocol.runs import Describe
from workbench.runner.engine import Engine
from workbench.runner.worker import Worker

os.environ["QT_QPA_PLATFORM"] = "offscreen"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _session_home(tmp_path_factory):
    """Keeps long-lived workers out of the user's own folders."""
    os.environ["WORKBENCH_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, _session_home):
    """Each test has its own settings, trust and recovery copies."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("WORKBENCH_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def worker(_session_home):
    """One warm worker for all tests. A test may kill it: the next request starts another."""
    with Worker(warm=True) as shared:
        yield shared


@pytest.fixture
def engine(worker):
    return Engine(worker)


@pytest.fixture(scope="session")
def catalogue(worker):
    return worker.submit(Describe(Project())).result()
