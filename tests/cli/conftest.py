from contextlib import nullcontext

import pytest

from tests import models
from workbench.cli.app import run_command


@pytest.fixture
def cli(pool, monkeypatch, capsys, tmp_path):
    """Gives the exit status, standard output and standard error. `module.py` is there."""
    monkeypatch.chdir(tmp_path)
    models.written(tmp_path)
    monkeypatch.setattr("workbench.cli.jobs.WorkerPool", lambda: nullcontext(pool))

    def call(*arguments):
        status = run_command(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert "Traceback" not in out + err
        return status, out, err

    return call
