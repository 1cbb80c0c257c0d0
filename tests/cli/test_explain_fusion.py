import json

import pytest

from tests import models
from workbench import api

PREPARE = "LegalizeOps, AnnotateTIROpPattern"


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ([f"Sequential({PREPARE}, Sequential(FuseOps)), FuseTIR"], {None, "pattern-kinds"}),
        ([f"{PREPARE}, off(FuseOps), FuseOps(2)", "--opt-level=0"], {None, "pattern-kinds"}),
        ([f"{PREPARE}, FuseOps", "--opt-level=0"], {"opt-level"}),
        ([f"{PREPARE}, FuseOps(0), FuseOps"], {"opt-level"}),
        ([f"{PREPARE}, FuseOps", "--disable=FuseOps"], {"skipped"}),
        ([f"{PREPARE}, Sequential(FuseOps, opt_level=3)"], {"skipped"}),
        (["LegalizeOps, FuseOps"], {"not-annotated"}),
        ([f"{PREPARE}, FuseOps", "--config=relax.FuseOps.max_depth=1"], {"depth-limit"}),
    ],
)
def test_the_first_fuse_ops_is_explained_with_its_own_settings(cli, options, reasons):
    status, out, _ = cli("explain-fusion", "module.py", "--json", "--pipeline", *options)
    edges = json.loads(out)
    assert status == 0 and {edge["reason"] for edge in edges} == reasons
    assert len(edges) == 5 and {edge["function"] for edge in edges} == {"main"}
    assert all(e["fused"] == (e["reason"] is None) and not e["guess"] for e in edges)


def test_the_text_gives_each_reason_and_a_total(cli):
    status, out, _ = cli("explain-fusion", "module.py", "--pipeline", f"{PREPARE}, FuseOps")
    assert status == 0 and "a group holds only one such op." in out
    assert out.endswith("FuseOps fused 4 of 5 edges. Not fused: 1 pattern-kinds.\n")


def test_a_pipeline_that_gives_no_fusion_to_explain_says_so(cli, tmp_path):
    status, _, err = cli("explain-fusion", "module.py", "--pipeline", PREPARE)
    assert status == 2 and "has no FuseOps" in err
    models.written(tmp_path, models.RAISES[0], "raises.py")
    pipeline = f"{models.RAISES[1]}, FuseOps"
    status, out, err = cli("explain-fusion", "raises.py", "--json", "--pipeline", pipeline)
    assert (status, json.loads(out)) == (1, []) and "CombineParallelMatmul" in err


def test_python_gives_the_same_edges(pool, monkeypatch, tmp_path):
    monkeypatch.setattr("workbench.api.session.WorkerPool", lambda *_: pool)
    edges = api.Session().explain_fusion(
        models.written(tmp_path).path, pipeline=f"{PREPARE}, FuseOps"
    )
    assert [edge.producer for edge in edges if not edge.fused] == ["b"]


@pytest.mark.parametrize(
    ("pipeline", "said"),
    [
        (f"{PREPARE}, FuseOps(0), FuseTIR", "unchanged, because fuse_opt_level is 0"),
        (f"{PREPARE}, FuseOps(0), FuseTIR", "unchanged, because FuseOps fused nothing"),
        ("LegalizeOps, FuseOps", "probably because AnnotateTIROpPattern did not run before it"),
        ("AnnotateTIROpPattern, LegalizeOps, FuseOps", "Pattern ran before LegalizeOps"),
        (f"{PREPARE}, off(FuseOps), FuseTIR", "because FuseOps was skipped: switched off"),
    ],
)
def test_run_says_why_a_pass_changed_nothing(cli, pipeline, said):
    assert said in cli("run", "module.py", "--pipeline", pipeline)[1]


def test_run_blames_nothing_for_a_pass_whose_work_was_done(cli):
    pipeline = f"{PREPARE}, AnnotateTIROpPattern, FuseOps, FuseOps"
    out = cli("run", "module.py", "--pipeline", pipeline)[1]
    assert out.count("unchanged") == 2 and "because" not in out
