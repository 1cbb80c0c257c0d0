import pytest

from workbench.model.catalogue import Catalogue
from workbench.model.project import Input, Project
from workbench.storage import catalogue_cache
from workbench.storage.compiler_choice import compiler_of

TVM, TORCH = "tvm", "torchscript"


@pytest.mark.parametrize(
    ("name", "text", "by_itself", "told_otherwise"),
    [
        ("m.PT", "", TORCH, TORCH),
        ("m.pt2", "", TVM, TVM),
        ("m.onnx", "import torch", TVM, TVM),
        ("m.py", "@I.ir_module\nclass M: ...\n# import torch", TVM, TVM),
        ("m.py", "\ufefffrom torch import nn\r\n", TORCH, TVM),
        ("m.py", "import math, torch.nn as nn", TORCH, TVM),
        ("m.py", "import torch\nimport tvm", TVM, TORCH),
        ("m.py", "from zoo import model", TVM, TORCH),
        ("m.txt", "  graph(%x : Tensor):", TORCH, TVM),
        ("m.log", "[DUMP dce.cpp:12] graph(%x : Tensor):", TORCH, TVM),
    ],
)
def test_the_compiler_follows_from_the_input(tmp_path, name, text, by_itself, told_otherwise):
    (tmp_path / name).write_bytes(text.encode())
    source, other = Input(str(tmp_path / name)), TVM if by_itself == TORCH else TORCH
    assert compiler_of(Project(source)) == by_itself
    assert compiler_of(Project(source, compiler=other)) == told_otherwise


def test_each_compiler_has_its_own_cached_catalogue():
    catalogue_cache.save(theirs := Catalogue({"PyTorch": "2"}, compiler=TORCH))
    assert (catalogue_cache.load(TVM), catalogue_cache.load(TORCH)) == (Catalogue(), theirs)
