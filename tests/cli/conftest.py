import re
from contextlib import nullcontext

import pytest

from tests import models
from workbench.cli.app import run_command

OWN_FRAME = re.compile(r"workbench/(api|cli|protocol|runner|worker)/[\w/]+\.py\W+line \d")


@pytest.fixture
def cli(pool, monkeypatch, capsys, tmp_path):
    """Gives the exit status, standard output and standard error. `module.py` is there."""
    monkeypatch.chdir(tmp_path)
    models.written(tmp_path)
    monkeypatch.setattr("workbench.cli.jobs.WorkerPool", lambda: nullcontext(pool))

    def call(*arguments):
        status = run_command(list(map(str, arguments)))
        out, err = capsys.readouterr()
        # The only traceback to show is that of a pass that failed, which is status 1.
        assert status == 1 or "Traceback" not in out + err
        assert not OWN_FRAME.search(out + err)
        return status, out, err

    return call
