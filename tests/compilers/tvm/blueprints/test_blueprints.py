"""Blueprints through the real IRBuilder."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest
import tvm
from hypothesis import given, settings
from hypothesis import strategies as st

from tests import plain
from workbench.compilers.tvm import blueprints
from workbench.compilers.tvm.blueprints.writer import BlueprintError, BlueprintWriter
from workbench.model.builder import blueprint, composing, scopes
from workbench.model.builder.blueprint import BlueprintNode
from workbench.model.errors import UserError
from workbench.model.pipeline_text import parse_pipeline
from workbench.model.project import Input, Project
from workbench.storage import project_file

EMPTY, MATMUL, MLP = composing.STARTS.values()
BLOCK, STORE = (0, 3, 0), (0, 3, 0, 4)
preview = blueprints.TvmComposing().preview


def node(kind, /, *children, **fields):
    return BlueprintNode(kind, fields, children)


MIXED = node(
    "module",
    node(
        "function",
        node("tensor", name="x", shape="n, 4"),
        node(
            "dataflow",
            node("call_tir", name="y", function="scale", arguments="x"),
            node("op", name="halves", op="split", arguments="y, 2, axis=-1"),
            node("op", op="multiply", arguments="halves[1], const(-2.0)"),
        ),
        name="main",
    ),
    node(
        "prim_func",
        node("buffer", name="I", shape="n, 4"),
        node("buffer", name="T", shape="n, 4"),
        node(
            "loop",
            node(
                "block",
                node("axis", name="row", value="i // 4", extent="n"),
                node("axis", name="col", value="i % 4", extent="4"),
                node(
                    "store",
                    buffer="T",
                    indices="row, col",
                    value="if_then_else(col > 2, -(I[row, col] - 1), float32(row) * (2 + 1))",
                ),
                name="scale",
            ),
            variables="i",
            extents="n * 4",
        ),
        name="scale",
    ),
)


def test_relax_calls_tir_with_symbolic_sizes_through_a_pipeline(catalogue, run_of, module_of):
    steps = parse_pipeline("LegalizeOps, AnnotateTIROpPattern, FuseOps, FuseTIR", catalogue)
    run = run_of(Project(Input(blueprint=MIXED), steps))
    assert run.status == "ok", run.failure
    x = np.random.default_rng(0).random((3, 4), "float32")
    machine = tvm.relax.VirtualMachine(tvm.compile(module_of(run), "llvm"), tvm.cpu())
    expected = -2 * np.stack([np.arange(3) * 3, 1 - x[:, 3]], axis=1)
    np.testing.assert_allclose(machine["main"](tvm.runtime.tensor(x)).numpy(), expected, 1e-6)


@pytest.mark.parametrize("root", [EMPTY, MATMUL, MLP, MIXED])
def test_the_preview_the_export_and_the_saved_project_give_one_module(root, tmp_path):
    module, shown = blueprints.load(root), preview(root)
    (tmp_path / "built.py").write_text(shown.program)
    assert plain.same(runpy.run_path(tmp_path / "built.py")["mod"], module)
    assert shown.text == module.script()
    project_file.save(Project(Input(blueprint=root)), tmp_path / "p.pwb")
    saved = project_file.load(tmp_path / "p.pwb")
    assert saved.input.blueprint == root and saved.programs() == []


@pytest.mark.parametrize("shape", ["(32, 16)", "[32,16]", "(32, 16,)"])
def test_a_shape_may_stand_in_brackets(shape):
    root = composing.with_text(MATMUL, (0, 0), "shape", shape)
    assert plain.same(blueprints.load(root), blueprints.load(MATMUL))
    assert scopes.summary(blueprint.at(root, (0, 0))) == "A: float32[32, 16]"


def test_a_stored_blueprint_of_version_1_builds():
    stored = project_file.load(Path(__file__).parents[3] / "data" / "project-blueprint-v1.pwb")
    assert plain.same(blueprints.load(stored.input.blueprint), blueprints.load(MATMUL))


@settings(max_examples=25)
@given(st.data())
def test_whatever_is_offered_builds_as_it_is_added(data):
    root = data.draw(st.sampled_from([EMPTY, MATMUL, MLP]))
    for _ in range(8):
        selected = data.draw(st.sampled_from([place for place, _ in blueprint.walk(root)]))
        kind, place = data.draw(st.sampled_from(composing.additions(root, selected)))
        edited = composing.added(root, kind, place)
        assert blueprint.at(edited, place).kind == kind
        assert blueprint.spliced(edited, place, 1) == root
        fault = preview(edited).fault
        # A call's arguments and a store's buffer depend on what else there is.
        assert fault is None or kind in ("call_tir", "store", "buffer"), fault
        root = root if fault else edited


def test_each_scope_offers_only_what_is_valid():
    assert scopes.offered(MLP, (0, 5)) == ["op"]
    assert scopes.offered(MIXED, (0, 1)) == ["op", "call_tir"]
    assert scopes.offered(MATMUL, BLOCK) == ["axis", "alloc", "loop", "block", "store"]
    assert "init" in scopes.offered(blueprint.spliced(MATMUL, (*BLOCK, 3), 1), BLOCK)
    assert list(scopes.variables(MATMUL, STORE)) == ["A", "B", "C", "vi", "vj", "vk"]
    assert list(scopes.variables(MATMUL, (*BLOCK, 1)))[3:] == ["i", "j", "k"]
    assert list(scopes.variables(MLP, (0,), inside=True))[-2:] == ["b2", "logits"]


@pytest.mark.parametrize(
    ("root", "place", "field", "text", "words"),
    [
        (MATMUL, STORE, "value", "A[i, vk]", "`i` cannot be used here. In scope: vi, vj, vk"),
        (MATMUL, STORE, "value", "A[vi]", "dimension"),
        (MATMUL, STORE, "value", "1 +", "Cannot read `1 +`"),
        (MATMUL, STORE, "value", "9 ** 9 ** 9", "is not allowed"),
        (MATMUL, STORE, "value", "-" * 100 + "1", "nests deeper"),
        (MATMUL, STORE, "indices", "vi", "2 dimensions"),
        (MATMUL, (*BLOCK, 0), "name", "i", "is taken"),
        (MATMUL, (*BLOCK, 0), "value", "i + 1", "an extent"),
        (MATMUL, (0, 3), "kind", "parallel", "one variable"),
        (MLP, (0, 5, 0), "arguments", "x, w2", "16"),
        (MLP, (0, 5, 0), "op", "matmull", "Did you mean matmul"),
        (MLP, (0, 5, 0), "op", "call_py_func", "no op"),
        (MLP, (0,), "returns", "hidden", "cannot be used here"),
        (MIXED, (0, 1, 0), "arguments", "x, x", "no buffer for a result"),
    ],
)
def test_an_error_points_at_its_scope(root, place, field, text, words):
    broken = blueprint.with_field(root, place, field, text)
    shown = preview(broken)
    assert shown.place == place and words in shown.fault
    with pytest.raises(UserError, match="In the Builder, at Module › "):
        blueprints.load(broken)


@pytest.mark.parametrize(
    ("root", "place", "field", "text"),
    [
        (MATMUL, (0, 0), "name", "left"),
        (MATMUL, (0, 3), "variables", "i, j, depth"),
        (MATMUL, (*BLOCK, 0), "name", "row"),
        (MLP, (0, 5, 2), "name", "h"),
        (MIXED, (0, 1, 0), "name", "axis"),
    ],
)
def test_uses_follow_a_new_name(root, place, field, text):
    module = blueprints.load(composing.with_text(root, place, field, text))
    assert plain.same(module, blueprints.load(root))
    assert module.script() != blueprints.load(root).script()


def test_calls_follow_a_functions_new_name():
    assert "cls.grow" in preview(composing.with_text(MIXED, (1,), "name", "grow")).text


def test_the_deepest_tree_builds():
    root = composing.added(EMPTY, "prim_func", place := (0,))
    while "loop" in scopes.offered(root, place):
        root = composing.added(root, "loop", place := (*place, 0))
    assert blueprint.depth(root) == blueprint.MAX_DEPTH and preview(root).fault is None


PIECES = [
    "x",
    "A",
    "vi",
    "1",
    "'",
    '"',
    "(",
    ")",
    "[",
    "]",
    ",",
    ".",
    "=",
    " ",
    "\n",
    "#",
    ";",
    "*",
]
PIECES += ["const", "max", "T.", "intruder", "intruder()", "__class__", "f'{intruder}'", "lambda:"]
FIELDS = [
    (root, place, field.name)
    for root in (MATMUL, MIXED)
    for place, found in blueprint.walk(root)
    for field in scopes.SPECS[found.kind].fields
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=5).map("".join), max_size=2))
def test_no_text_in_any_field_becomes_code(texts):
    for text in texts:
        for root, place, field in FIELDS:
            try:
                program = BlueprintWriter(blueprint.with_field(root, place, field, text)).program
            except BlueprintError:
                continue
            for found in ast.walk(ast.parse(program)):
                assert not isinstance(found, ast.Lambda | ast.JoinedStr | ast.Starred)
                assert not getattr(found, "attr", "").startswith(("_", "intruder"))
                if isinstance(found, ast.Call) and isinstance(found.func, ast.Name):
                    assert found.func.id in ("IRBuilder", "build", "print")
