"""`run` and `passes`, in this process and on the shared worker."""

import json
from pathlib import Path

import pytest
import tvm
from tvm import relax

from tests import models, plain
from tests.outcomes import UNRULY

R = relax.transform


def loaded(name):
    return tvm.ir.load_json(Path(name).read_text())


def test_passes(cli):
    status, out, _ = cli("passes", "--json")
    [entry] = (entry for entry in json.loads(out) if entry["id"] == "relax.transform.FuseOps")
    assert (status, entry["name"], entry["opt_level"]) == (0, "FuseOps", 0)
    assert [parameter["name"] for parameter in entry["parameters"]] == ["fuse_opt_level"]
    table = cli("passes")[1]
    assert "fuse_opt_level=-1" in table and f"TVM {tvm.__version__}" in table


def test_with_no_pipeline_it_runs_the_default(cli):
    expected = plain.applied(relax.get_default_pipeline(tvm.target.Target("llvm")))
    status, out, err = cli("run", "module.py", "-o", "out.json")
    assert (status, err) == (0, "") and "FuseTIR" in out and "Finished in" in out
    assert plain.same(loaded("out.json"), expected)


def test_tvmscript_output_loads_again(cli):
    assert cli("run", "module.py", "--pipeline", "LegalizeOps", "-o", "out.py")[0] == 0
    assert cli("run", "out.py", "--pipeline", "", "-o", "out.json")[0] == 0
    assert plain.same(loaded("out.json"), plain.applied(R.LegalizeOps()))


def test_json_gives_each_pass_with_the_first_reason_that_applies(cli):
    pipeline = (
        "off(FuseOps), FuseOps, Sequential(FuseTIR, name='late', opt_level=3), FoldConstant, "
        "Sequential(Normalize, LegalizeOps)"
    )
    options = ["--disable", "relax.transform.FuseOps", "--instrument", "SkipMatching('^F|late')"]
    status, out, _ = cli("run", "module.py", "--pipeline", pipeline, *options, "--json")
    report = json.loads(out)
    assert (status, report["status"], report["failure"]) == (0, "ok", None)
    assert [(p["id"], p["depth"], p["outcome"], p["reason"]) for p in report["passes"]] == [
        ("relax.transform.FuseOps", 0, "skipped", "switched-off"),
        ("relax.transform.FuseOps", 0, "skipped", "disabled"),
        ("Sequential", 0, "skipped", "opt-level"),
        ("relax.transform.FoldConstant", 0, "skipped", "instrument"),
        ("Sequential", 0, "changed", None),
        ("relax.transform.Normalize", 1, "unchanged", None),
        ("relax.transform.LegalizeOps", 1, "changed", None),
    ]
    *skipped, outer, first, second = (p["seconds"] for p in report["passes"])
    assert skipped == [0] * 4 and report["seconds"] >= outer >= first + second > 0


def test_a_failure_is_status_1_and_writes_no_module(cli):
    options = ["--plugin", UNRULY[0], "--pipeline", "Normalize, Sequential(raises), FuseOps"]
    status, out, err = cli("run", "module.py", *options, "-o", "out.py", "--json")
    failure = json.loads(out)["failure"]
    assert (status, failure["pass"], failure["step"]) == (1, "unruly.raises", [1, 0])
    assert "last words" in err and "raises (step 2.1) raised an error" in err
    assert not Path("out.py").exists()


def test_an_instrument_that_raised_is_named(cli):
    options = ["--plugin", UNRULY[0], "--pipeline", "breaks", "--instrument", "WellFormed"]
    failure = json.loads(cli("run", "module.py", *options, "--json")[1])["failure"]
    assert (failure["pass"], failure["instrument"]) == ("unruly.breaks", "WellFormed")


def test_options_override_a_project_or_add_to_it(cli):
    pipeline = "LegalizeOps, AnnotateTIROpPattern, FoldConstant, FuseOps, FuseTIR"
    options = ["--pipeline", pipeline, "--disable", "FuseTIR", "--opt-level", 0]
    assert cli("run", "module.py", *options, "--save-project", "p.pwb")[0] == 0
    more = ["--disable", "FoldConstant", "--config", "relax.FuseOps.max_depth=2", "--opt-level", 3]
    assert cli("run", "p.pwb", *more, "-o", "out.json", "--save-project", "p.pwb")[0] == 0
    config = {"relax.FuseOps.max_depth": 2}
    expected = plain.applied(R.LegalizeOps(), R.AnnotateTIROpPattern(), R.FuseOps(), config=config)
    assert plain.same(loaded("out.json"), expected)
    assert json.loads(Path("p.pwb").read_text())["context"] == {
        "opt_level": 3,
        "disabled": ["FuseTIR", "FoldConstant"],
        "config": config,
    }


def test_a_listed_name_that_matches_nothing_is_a_warning(cli):
    status, _, err = cli("run", "module.py", "--pipeline", "Normalize", "--disable", "FuseOp")
    assert status == 0 and "FuseOp in the disabled list matches no pass. Did you mean" in err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.py"], "No such file"),
        (["absent.pwb"], "No such file"),
        (["."], "not a file"),
        (["x" * 300], "too long"),
        (["caf\udce9.py"], "file name"),
        (["module.py", "--pipeline", "FuseOpz"], "Did you mean relax.transform.FuseOps"),
        (["module.py", "--pipeline", "FuseOps("], "Cannot read"),
        (["module.py", "--pipeline", "BindTarget"], "needs a value for target"),
        (["module.py", "--pipeline", "DeadCodeElimination(3)"], "TVM refuses its arguments"),
        (["module.py", "--pipeline", "Sequential(required=['Nope'])"], "no pass called Nope"),
        (["module.py", "--pipeline", "FuseOps", "--preset", "zero"], "not both"),
        (["module.py", "--preset", "quick"], "Choose from"),
        (["module.py", "--target", "llvm -num-cores=2"], "JSON such as"),
        (["module.py", "--target", "{"], "not valid JSON"),
        (["module.py", "--opt-level", "-1"], "--opt-level"),
        (["module.py", "--config", "tirx.disable_vectorize"], "KEY=VALUE"),
        (["module.py", "--config", "tir.disable_vectorize=true"], "Did you mean tirx.disable_vec"),
        (["module.py", "--config", 'tirx.disable_vectorize="no"'], "cannot be 'no'"),
        (["module.py", "--config", "relax.FuseOps.max_depth=" + "9" * 30], "cannot be sent to"),
        (["module.py", "--instrument", "Memry"], "Did you mean instrument.Memory"),
        (["module.py", "--shape", "x"], "--shape takes"),
        (["module.py", "--timeout", "nan"], "--timeout"),
        (["module.py", "--python", "nowhere"], "no Python interpreter"),
        (["module.py", "-o", "out.onnx"], "end the name in .py"),
        (["module.py", "-o", "no/out.py"], "no folder"),
        (["module.py", "--save-script", "./module.py"], "another name"),
        (["module.py", "--save-script", "out.py", "-o", "out.py"], "different names"),
        (["module.py", "--save-project", "p.json"], "end the name in .pwb"),
        (["module.py", "--frobnicate"], "No such option"),
    ],
    ids=lambda value: ascii(value[-1][:20]) if isinstance(value, list) else "",
)
def test_a_mistake_is_status_2_with_its_cause(arguments, words, cli):
    status, out, err = cli("run", *arguments, "--json")
    assert (status, out) == (2, "")
    assert words in err and "worker failed" not in err
    assert [path.name for path in Path().iterdir()] == ["module.py"]
    assert Path("module.py").read_text() == models.MLP
