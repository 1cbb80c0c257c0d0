"""Input that cannot fit in memory is refused before it is loaded."""

import numpy as np
import pytest
import tvm

from workbench.compilers.tvm.inputs import reading
from workbench.model.errors import UserError
from workbench.model.project import Input
from workbench.storage import memory


@pytest.fixture(autouse=True)
def _small_machine(monkeypatch):
    monkeypatch.setattr(memory, "memory_ceiling", lambda: 3)


@pytest.mark.parametrize("name", ["m.json", "m.py", "m.onnx", "m.pt2"])
def test_a_file_that_would_not_fit(name, tmp_path):
    with (tmp_path / name).open("wb") as file:
        file.truncate(1_100_000)
    with pytest.raises(UserError, match=r"over this machine's limit of .* MB of memory"):
        reading.load(Input(str(tmp_path / name)))


@pytest.mark.parametrize("text", ["x = 1\n" * 5000, '{"nodes": [' + "{}," * 50_000], ids=len)
def test_code_takes_more_than_tensors(text):
    with pytest.raises(UserError, match="apart from its tensors, has"):
        reading.load(Input(text=text))


@pytest.mark.parametrize("save", [tvm.ir.save_json, lambda mod: mod.script(show_meta=True)])
def test_as_many_bytes_of_tensors_fit(save):
    weights = tvm.relax.const(np.random.default_rng(0).random(40_000, "float32"))
    module = tvm.IRModule({"main": tvm.relax.Function([], weights)})
    text = save(module)
    assert len(text) > 200_000 and reading.load(Input(text=text))[1].functions == 1
