import runpy

import pytest

from workbench.model.scripts import SCRIPT_MARK, as_pytest


def test_a_plain_script_becomes_a_test_that_fails_as_it_does(tmp_path):
    path = tmp_path / "test_it.py"
    script = f'{SCRIPT_MARK}\n# Why.\n\ntext = """a\nb"""\nassert text == EXPECTED\n'

    def written(expected):
        path.write_text(as_pytest(script.replace("EXPECTED", repr(expected)), "import"))
        return runpy.run_path(str(path))["test_import"]

    written("a\nb")()
    assert path.read_text().startswith(SCRIPT_MARK)
    with pytest.raises(AssertionError, match="Traceback"):
        written("other")()
