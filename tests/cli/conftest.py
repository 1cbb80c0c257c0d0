from contextlib import nullcontext

import pytest

from tests import models
from workbench.cli.app import run_command


@pytest.fixture
def cli(worker, monkeypatch, capsys, tmp_path):
    """Gives the exit status, standard output and standard error. `module.py` is there."""
    monkeypatch.chdir(tmp_path)
    models.written(tmp_path)
    for name in ("run", "passes"):
        monkeypatch.setattr(f"workbench.cli.commands.{name}.Worker", lambda: nullcontext(worker))

    def call(*arguments):
        status = run_command(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert "Traceback" not in out + err
        return status, out, err

    return call
