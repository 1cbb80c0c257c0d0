"""Inputs on the command line."""

import io
import json
import shlex
from pathlib import Path

DATA = Path(__file__).parents[1] / "data" / "inputs"


def test_it_asks_which_module_and_keeps_the_answer(cli):
    status, _, err = cli("run", DATA / "two-modules.py", "--pipeline", "Normalize")
    assert status == 2 and "Before, After" in err and "--module" in err
    assert (
        cli("run", DATA / "two-modules.py", "--module", "After", "--save-project", "p.pwb")[0] == 0
    )
    assert cli("run", "p.pwb", "--pipeline", "Normalize", "-o", "out.py")[0] == 0
    assert "R.tanh" in Path("out.py").read_text()


def test_the_options_that_it_offers_run_the_scripts_passes(cli):
    script = DATA / "whole-script-sequential.py"
    offered = shlex.split(cli("run", script)[2].partition("To use those: ")[2].split("\n")[0])
    assert offered[-2:] == ["--opt-level", "3"]
    _, out, err = cli("run", script, *offered, "--json")
    assert [found["name"] for found in json.loads(out)["passes"]][:1] == ["LegalizeOps"]
    assert "To use those" not in err


def test_notes_and_a_scripts_output_stay_out_of_the_json(cli, monkeypatch):
    text = b"\xef\xbb\xbf" + (DATA / "old-block.py").read_bytes() + b"print('hello')\r\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    status, out, err = cli("run", "-", "--json")
    assert (status, json.loads(out)["status"]) == (0, "ok")
    assert "T.block is now T.sblock. (line 6)" in err


def test_unusable_input_is_a_usage_error(cli):
    status, out, err = cli("run", DATA / "metadata-omitted.py")
    assert (status, out) == (2, "") and "show_meta=True" in err
