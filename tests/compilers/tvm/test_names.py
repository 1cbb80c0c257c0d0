"""Names that are not Python identifiers stay text, in views and in files."""

import ast
import json
import runpy
import sys

import numpy as np
import pytest
import tvm
from tvm import relax, tirx

from tests import graphs, plain
from workbench.analysis import statistics
from workbench.analysis.diff.functions import diff_function
from workbench.compilers.tvm import names
from workbench.compilers.tvm.compiler import Tvm
from workbench.compilers.tvm.export.loading import embedding
from workbench.compilers.tvm.inputs import reading
from workbench.model.project import Input, Project

WRITES_A_FILE = (
    'f(x: R.Tensor((4,), "float32")):\n        return x\n'
    '    open("MARKER", "w")\n    @R.function\n    def g'
)
NAMES = ["in", "2d", "7", "floor(n/2)", "lambda", "fused-add", "None", "metadata", "R", "ﬁ"]
NAMES += ["a'''b\"\"\"\\", WRITES_A_FILE]


def named(variable, function="inner"):
    """`variable` names a dimension, a parameter and a binding. A kernel's name has `function`."""
    builder = relax.BlockBuilder()
    type_ = relax.TensorType((tirx.Var(variable, "int64"), 2), "float32")
    x, y = relax.Var(variable, type_), relax.Var("y", relax.TensorType((3, 2), "float32"))
    with builder.function("inner", [x]):
        result = builder.emit_te(tvm.topi.exp, x, primfunc_name_hint=f"{function}_kernel")
        weight = relax.const(np.ones(2, "float32"))
        inner = builder.emit_func_output(builder.emit(relax.op.add(result, weight), variable))
    with builder.function("main", [y]):
        builder.emit_func_output(builder.emit(inner(y)))
    # The builder would change some names, and TVM's JSON keeps any.
    return tvm.ir.load_json(
        tvm.ir.save_json(builder.get()).replace('"inner"', json.dumps(function))
    )


@pytest.fixture(scope="module")
def compiler():
    return Tvm()


@pytest.fixture(autouse=True)
def no_name_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not (tmp_path / "MARKER").exists()


@pytest.mark.parametrize("name", NAMES)
def test_graphs_statistics_and_diffs_work(name):
    module = named(name, name)
    printed = graphs.printed(module)
    assert set(printed.functions) == {str(var.name_hint) for var in module.get_global_vars()}
    assert [node.callee for node in printed.graph("main").nodes if node.callee] == [name]
    assert sum(len(node.operands) for node in printed.calls().nodes) == 2
    functions = {key: packed.unpacked() for key, packed in printed.functions.items()}
    found = statistics.measure(functions)
    assert (found.ops, found.kernel_calls) == ({"call": 1, "call_tir": 1, "add": 1}, 1)
    legalized = graphs.printed(relax.transform.LegalizeOps()(module)).functions[name].unpacked()
    assert diff_function(name, functions[name], legalized).counts() == (1, 1)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("of_function", [False, True])
def test_a_saved_module_loads_as_itself(compiler, tmp_path, name, of_function):
    module, path = named(name, name if of_function else "inner"), tmp_path / "out.py"
    compiler.save(module, path)
    assert ("@R.function\n" in path.read_text("utf-8")) != of_function
    loaded, _ = reading.load(Input(path=str(path)))
    assert plain.same(loaded, module)
    assert (name in loaded) == of_function


@pytest.mark.parametrize("module", [named("in"), named("x", WRITES_A_FILE)], ids=["in", "code"])
def test_exported_scripts_hold_and_write_the_module(compiler, tmp_path, monkeypatch, module):
    scope = {"tvm": tvm}
    exec(embedding(module), scope)
    assert plain.same(scope["load"](), module)
    given, script, out = (tmp_path / name for name in ("given.json", "script.py", "out.py"))
    compiler.save(module, given)
    script.write_text(compiler.script(Project(input=Input(path=str(given))), module), "utf-8")
    monkeypatch.setattr(sys, "argv", [str(script), str(out)])
    runpy.run_path(str(script), run_name="__main__")
    assert plain.same(reading.load(Input(path=str(out)))[0], module)


def test_the_key_of_a_calls_attribute_is_not_written_as_code():
    attrs = tvm.ir.make_node("ir.DictAttrs", **{'a=open("MARKER", "w"), b': 1})
    call = relax.Call(relax.ExternFunc("f"), [], attrs, [relax.TensorType((1,), "float32")])
    builder = relax.BlockBuilder()
    with builder.function("main", [], pure=False):
        builder.emit_func_output(builder.emit(call))
    tree = ast.parse(names.python_source(builder.get()))
    assert "open" not in {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


@pytest.mark.parametrize(
    "line",
    [
        'in = TypeVar("in")',
        "def main(a: T.handle, 2d: T.handle):",
        "    for i, in in T.grid(4, 4):",
        '        v, 0 = T.axis.remap("SS", [i, j])',
        "    with T.launch_thread(x, 4) as is:",
        "    else: T.int32 = 1",
        "    def lambda(x: R.Tensor):",
        "    f = T.index_map(lambda i, if: (i,))",
    ],
)
def test_every_way_to_bind_a_name_is_noticed(line):
    assert names.binds_invalid_name(f"{line}\n")
    assert not names.binds_invalid_name("if x:\n    y = A[0:4]\nelse:\n    return (y, z)\n")
