"""ONNX models and PyTorch exports."""

import runpy

import numpy as np
import onnx
import pytest
import tvm
from onnx import TensorProto, helper, numpy_helper

from tests import plain
from workbench.compilers.tvm.export import loading
from workbench.compilers.tvm.inputs import reading, torch_exports
from workbench.model.errors import UserError
from workbench.model.project import Input, Project
from workbench.protocol.runs import ListModelInputs, WriteScript

WEIGHT = np.arange(12, dtype="float32").reshape(4, 3)


def onnx_file(folder, *nodes, weight=WEIGHT):
    graph = helper.make_graph(
        nodes or [helper.make_node("MatMul", ["x", "w"], ["y"], name="dense")],
        "graph",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 4])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["batch", 3])],
        [numpy_helper.from_array(weight, "w")],
    )
    path = folder / "modèle.ONNX"
    external = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
    (folder / "w.bin").unlink(missing_ok=True)
    onnx.save(helper.make_model(graph), path, "protobuf", **external)
    return str(path)


def result_of(module, x):
    machine = tvm.relax.VirtualMachine(tvm.compile(module, "llvm"), tvm.cpu())
    return machine["main"](tvm.runtime.tensor(x))


@pytest.fixture
def exported(worker, tmp_path):
    def load(source):
        (tmp_path / "out.py").write_text(worker.submit(WriteScript(Project(source))).result())
        return runpy.run_path(tmp_path / "out.py")["load"]()

    return load


def test_external_weights_and_symbolic_sizes(tmp_path, worker, exported):
    source, x = Input(onnx_file(tmp_path)), np.ones((5, 4), "float32")
    assert [i.shape for i in worker.submit(ListModelInputs(source)).result()] == [("batch", 4)]
    module, loaded = reading.load(source)
    assert "x[batch, 4]" in loaded.notes[0].text and loaded.reads == (str(tmp_path / "w.bin"),)
    np.testing.assert_allclose(result_of(module, x).numpy(), x @ WEIGHT)

    fixed = Input(source.path, {"x": (5, 4)})
    module, loaded = reading.load(fixed)
    assert "Tensor((5, 3)" in module.script() and not loaded.notes
    assert plain.same(exported(fixed), module)


def test_new_weights_are_a_new_input(tmp_path, run_of, module_of):
    project = Project(Input(onnx_file(tmp_path)))
    first = run_of(project)
    before = module_of(first)
    (tmp_path / "w.bin").write_bytes((WEIGHT + 1).tobytes())
    second = run_of(project, reuse=True)
    assert first.fingerprint != second.fingerprint and not plain.same(before, module_of(second))


def test_missing_weights_are_named(tmp_path):
    path = onnx_file(tmp_path)
    (tmp_path / "w.bin").unlink()
    with pytest.raises(UserError, match=r"w\.bin, which is not there"):
        reading.load(Input(path))


def test_unsupported_ops_are_named_even_inside_a_branch(tmp_path):
    branch = helper.make_graph([helper.make_node("Det", ["x"], ["d"])], "branch", [], [])
    path = onnx_file(
        tmp_path,
        helper.make_node("Magic", ["x"], ["c"], domain="com.example"),
        helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch),
    )
    with pytest.raises(UserError, match=r"does not support: Det, com\.example\.Magic"):
        reading.load(Input(path))


def test_the_node_that_fails_is_named(tmp_path):
    with pytest.raises(UserError, match="at the MatMul node dense"):
        reading.load(Input(onnx_file(tmp_path, weight=WEIGHT.T.copy())))


def test_a_pytorch_export(tmp_path):
    torch = pytest.importorskip("torch")
    net, x = torch.nn.Sequential(torch.nn.Linear(4, 3), torch.nn.ReLU()), torch.ones(2, 4)
    torch.export.save(torch.export.export(net, (x,)), tmp_path / "net.pt2")
    source = Input(str((tmp_path / "net.pt2").rename(tmp_path / "NET.PT2")))
    assert source.is_code, "its weights may be pickled"
    module = reading.load(source)[0]
    expected = net(x).detach().numpy()
    np.testing.assert_allclose(result_of(module, x.numpy())[0].numpy(), expected, atol=1e-6)

    program = {"Path": type(tmp_path)}
    exec(loading.loader(source, module), program)
    assert plain.same(program["load"](), module)


def test_without_pytorch_it_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr(torch_exports, "find_spec", lambda name: None)
    (tmp_path / "net.pt2").touch()
    with pytest.raises(UserError, match=r"needs PyTorch.*pip install torch$"):
        reading.load(Input(str(tmp_path / "net.pt2")))
