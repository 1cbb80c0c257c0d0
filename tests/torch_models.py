"""TorchScript inputs, and PyTorch called directly on them. Importing this skips without it."""

import importlib.util
import re
import warnings

import pytest

from workbench.model.pipeline_text import parse_instrument, parse_pipeline
from workbench.model.project import Context, Input, Limits, Project
from workbench.protocol.runs import DescribeCompiler, ExpandPreset
from workbench.storage import places

torch = pytest.importorskip("torch")

EXAMPLE = places.resources() / "examples" / "residual-network"
NETWORK = (EXAMPLE / "residual_network.py").read_text(encoding="utf-8")

LOOP = """
import torch

def twice(x):
    return x * 2 + x * 2

def model(x, n: int, flip: bool = False):
    for i in range(n):
        if i > 1:
            x = torch.relu(twice(x))
        else:
            x = x - 1
    a, b = x.chunk(2)
    return (b, a) if flip else (a, b)

example_inputs = (torch.ones(4, 3), 3)
"""

GRAPH = """graph(%x.1 : Tensor,
      %y : Float(2, 3)):
  %one : int = prim::Constant[value=1]()
  %a : Tensor = aten::add(%x.1, %y, %one) # model.py:3:8
  %b : Tensor = aten::add(%x.1, %y, %one)
  %c : Tensor = aten::mul(%a, %b)
  return (%c)
"""


def written(folder, text, name="model.py"):
    (folder / name).write_bytes(text.encode())
    return Input(str(folder / name))


def project(worker, source, pipeline=None, plugins=(), instruments=(), **context):
    """With no pipeline text, it has the default preset."""
    bare = Project(source, plugins=tuple(map(str, plugins)))
    catalogue = worker.submit(DescribeCompiler(bare)).result()
    if pipeline is None:
        steps = worker.submit(ExpandPreset(bare, "default")).result()
    else:
        steps = parse_pipeline(pipeline, catalogue)
    attached = tuple(parse_instrument(text, catalogue) for text in instruments)
    return Project(source, steps, Context(**context), attached, Limits(60, 2000), bare.plugins)


def eager(source):
    """The file's `model`, from the seed that the workbench sets."""
    spec = importlib.util.spec_from_file_location("direct", source.path)
    module = importlib.util.module_from_spec(spec)
    torch.manual_seed(0)
    spec.loader.exec_module(module)
    return module.model


def script(model):
    with warnings.catch_warnings(action="ignore"):
        return torch.jit.script(model)


def essence(text):
    """A graph's text with its values numbered in order, and no comments or classes."""
    numbers = {}
    text = re.sub(r" # .*|__torch__[\w.]*", "", text.strip())
    return re.sub(r"%[\w.]+", lambda name: f"%{numbers.setdefault(name[0], len(numbers))}", text)
