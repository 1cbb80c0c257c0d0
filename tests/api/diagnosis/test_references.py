"""Outside references for ONNX models: which one is used, and what is said when they fail."""

import numpy as np
import onnx
import onnx.parser
import pytest

from workbench.analysis.diagnosis import report
from workbench.api.diagnosis.diagnoser import Diagnoser
from workbench.model.errors import UserError
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Checks, Input, Project

X = np.float32([-1, 2])
GATHER = (
    "(float[7, 3] table, int64[n] ids) => (float[n, 3] y) "
    "{ rows = Gather(table, ids) \n y = Tanh(rows) }"
)


@pytest.fixture
def diagnosed(jobs, catalogue, tmp_path):
    """Call it with a graph in ONNX's text syntax. Other keywords are the arrays of an `.npz`."""

    def locate(graph, pipeline="LegalizeOps", ir_version=8, opset=17, **arrays):
        header = f'<ir_version: {ir_version}, opset_import: ["" : {opset}]>'
        onnx.save(onnx.parser.parse_model(f"{header} g {graph}"), tmp_path / "model.onnx")
        np.savez(tmp_path / "in.npz", **arrays)
        project = Project(
            Input(str(tmp_path / "model.onnx")),
            parse_pipeline(pipeline, catalogue),
            checks=Checks(arrays=str(tmp_path / "in.npz") if arrays else None),
        )
        return Diagnoser(jobs, project).locate()

    return locate


def test_onnx_runtime_is_an_outside_reference(diagnosed):
    found = diagnosed(GATHER)
    assert (found.kind, found.not_checked, found.notes) == ("none", [], [])
    assert "ONNX Runtime" in found.message


def test_the_reference_evaluator_stands_in_where_onnx_runtime_refuses(diagnosed):
    found = diagnosed(GATHER, ir_version=99)
    assert (found.kind, found.not_checked) == ("none", [])
    assert "reference evaluator" in found.message
    assert found.notes[0].startswith("ONNX Runtime could not be used")


def test_outputs_are_matched_by_name(diagnosed):
    graph = "(float[2] x) => (float[2] a, float[2] b) { a = Relu(x) \n b = Neg(x) }"
    assert diagnosed(graph, x=X, b=-X, a=np.maximum(X, 0)).kind == "none"
    assert diagnosed(graph, x=X, b=-X).kind == "none"
    assert diagnosed(graph, x=X, b=np.maximum(X, 0), a=-X).kind == "bad-input"


def test_a_given_initializer_is_no_expected_output(diagnosed):
    graph = "(float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 1}> { y = Add(x, w) }"
    assert diagnosed(graph, x=X, w=np.ones(2)).kind == "none"
    with pytest.raises(UserError, match="differs from the model's initializer"):
        diagnosed(graph, x=X, w=np.zeros(2))


def test_float16_accumulation_is_lost_precision(diagnosed):
    found = diagnosed(
        "(float16[4, 4096] x, float16[4096, 8] w) => (float16[4, 8] y) { y = MatMul(x, w) }"
    )
    assert found.kind == "inconclusive" and "loses precision" in report.headline(found)


def test_lost_precision_within_the_noise_is_still_reported(diagnosed):
    random = np.random.default_rng(0)
    x, w = (random.normal(size=shape) for shape in [(4, 768), (768, 1024)])
    graph = "(float16[4, 768] x, float16[768, 1024] w) => (float16[4, 1024] y) { y = MatMul(x, w) }"
    found = diagnosed(graph, x=x, w=w)
    assert found.kind != "bad-input" and "loses precision" in report.headline(found)


def test_runtimes_that_disagree_with_each_other_are_reported(diagnosed):
    """Before opset 13 Softmax flattens the axes from `axis` on, which the evaluator ignores."""
    graph = "(float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax<axis=1>(x) }"
    found = diagnosed(graph, opset=11)
    assert found.kind != "bad-input" and "disagree with each other" in report.headline(found)


def test_a_lost_reference_is_in_the_headline(diagnosed):
    graph = "(float[64] x) => (float[64] y, float[64] z) { y = Log(x) \n n = Neg(x) \n z = Log(n) }"
    found = diagnosed(graph, x=np.linspace(-1, 1, 64))
    assert found.kind == "inconclusive" and "No outside reference" in report.headline(found)
    assert len(found.notes) == 2
