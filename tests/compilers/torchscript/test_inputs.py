"""The three kinds of input, as they are saved and as they go wrong."""

import pytest

from tests.torch_models import GRAPH, LOOP, NETWORK, eager, script, torch, written
from workbench.model.errors import UserError
from workbench.model.ir import ANY_RANK
from workbench.model.project import Input, Project
from workbench.protocol.runs import ListModelInputs, LoadInput

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CLASSES = """
from torch import nn

class Inner(nn.Module):
    def forward(self, x):
        return -x

class Outer(nn.Module):
    def __init__(self):
        super().__init__()
        self.inner, self.table = Inner(), nn.Embedding(7, 2)

    def forward(self, ids):
        return self.inner(self.table(ids))
"""


@pytest.fixture
def load(worker):
    return lambda source: worker.submit(LoadInput(Project(source, compiler="torchscript"))).result(
        60
    )


@pytest.fixture
def inputs_of(worker):
    def ask(source):
        found = worker.submit(ListModelInputs(source)).result(60)
        return [(item.name, item.dtype, item.shape) for item in found]

    return ask


@pytest.fixture
def printed(engine, run_of):
    return lambda source: engine.printed(run_of(Project(source))).result().archive.listings[0]


def test_a_file_is_about_what_nothing_else_in_it_uses(load, tmp_path):
    assert load(written(tmp_path, LOOP)).module == "model"
    loaded = load(written(tmp_path, CLASSES))
    assert (loaded.module, loaded.modules, loaded.functions) == ("Outer", ("Inner", "Outer"), 3)
    assert "eval mode" in loaded.notes[0].text
    two = written(tmp_path, CLASSES + "a, b = Inner(), Outer()\n")
    assert load(two).needs_choice and load(Input(two.path, module="a")).functions == 1


def test_where_example_shapes_come_from(inputs_of, tmp_path):
    source = written(tmp_path, NETWORK)
    assert inputs_of(source) == [("x", "float32", (1, 3, 32, 32))]
    script(eager(source).double()).save(tmp_path / "scripted.pt")
    assert inputs_of(Input(str(tmp_path / "scripted.pt"))) == [("x", "float64", ANY_RANK)]
    torch.jit.trace(torch.nn.PReLU(), torch.ones(2, 3, 4, 4)).save(tmp_path / "traced.PT")
    assert inputs_of(Input(str(tmp_path / "traced.PT"))) == [("input", "float32", (2, 3, 4, 4))]
    assert inputs_of(Input(text=CLASSES)) == [("ids", "int64", ANY_RANK)]
    reshaped = CLASSES.replace("table(ids)", "table(ids.view(-1, 2).t())")
    assert inputs_of(Input(text=reshaped)) == [("ids", "int64", ANY_RANK)]
    assert inputs_of(Input(text=GRAPH)) == [("x", "float32", ANY_RANK), ("y", "float32", (2, 3))]


def test_loading_again_gives_the_same_weights_and_text(printed, tmp_path):
    assert printed(written(tmp_path, NETWORK)) == printed(written(tmp_path, NETWORK, "é.py"))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + GRAPH.replace("\n", "\r\n"),
        f"It prints:\n\n```\n{GRAPH}```\nWhy?",
        "".join(f"    {line}\n\n" for line in GRAPH.splitlines()),
        "".join(f"[DUMP cse.cpp:12] {line}\n" for line in ["Before:", *GRAPH.splitlines()]),
    ],
    ids=["Windows", "Markdown", "indented", "log"],
)
def test_a_graph_as_people_hand_it_over(printed, tmp_path, text):
    assert printed(written(tmp_path, text, "graph.txt")) == printed(Input(text=GRAPH))


@pytest.mark.parametrize(
    ("text", "message", "line"),
    [
        (GRAPH.replace("%x.1 : Tensor", "%x.1 : __torch__.Net"), "a module's graph", 1),
        (GRAPH.replace("value=1", "value=<Tensor>"), "tensor constants", 3),
        (GRAPH.replace("mul(%a,", "mul(%a;"), "cannot read this graph", 6),
        (GRAPH.replace("(%a, %b)", "(%a, %nothing)"), "cannot read this graph", 6),
        (GRAPH[:90], "cannot read this graph", None),
        ("import torch\n\n1 / 0", "ZeroDivisionError", 3),
        ("import torch", "nothing to script", None),
        ("import torch\ndef f(x):\n    yield x", "torch.jit.script refuses f", None),
    ],
)
def test_bad_text_is_explained(load, text, message, line):
    with pytest.raises(UserError, match=message) as caught:
        load(Input(text=text))
    assert line in (None, caught.value.line)


def test_bad_archives_and_shapes_are_explained(load, tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "weights.pt")
    with pytest.raises(UserError, match="has only weights"):
        load(Input(str(tmp_path / "weights.pt")))
    with pytest.raises(UserError, match="not an archive"):
        load(written(tmp_path, "text", "text.pt"))
    with pytest.raises(UserError, match=r"no tensor called z\. It takes x, y"):
        load(Input(text=GRAPH, shapes={"z": (1,)}))


def test_an_archive_is_code_to_the_trust_rule():
    assert Project(Input("/models/net.pt")).programs() == ["/models/net.pt"]
