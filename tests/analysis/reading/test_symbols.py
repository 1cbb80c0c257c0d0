import pytest

from workbench.analysis.reading.compact import CompactForm
from workbench.analysis.reading.symbols import CalleeSymbol, SymbolFinder
from workbench.model.ir import Function

TEXT = """def add(x: R.Tensor(("n", 4), dtype="float32"), relu: R.Any):
    n = T.int64()
    lv = R.call_tir(add, (x, relu), out_ty=R.Tensor((n, 4), dtype="int8"))
    lv1: R.Any = R.add(lv, my_op, lv=T.call_packed("add", "lv"))
    for i, k in T.grid(T.int64(8), n):
        vi, vk = T.axis.remap("SR", [i, k])
    for i in T.parallel(2):
        f(i, lv1)"""
LINES = TEXT.split("\n")
FUNCTION = Function("tvmscript", TEXT, global_names=(("my_op", "my.op"),))
FINDER = SymbolFinder(FUNCTION, LINES)


def at(number, following):
    text = CompactForm(FUNCTION).line(LINES[number]).text
    return FINDER.at(number, text, text.index(following), {"add", "relu", "my.op"})


@pytest.mark.parametrize(
    ("number", "following", "expected"),
    [
        (2, "x,", 'x: f32["n", 4]\nBound on line 1'),
        (2, "relu", "relu: R.Any\nBound on line 1"),
        (2, "n, 4", "n: T.int64()\nBound on line 2"),
        (3, "lv,", "lv: i8[n, 4]\nBound on line 3"),
        (5, "i, k]", "i: loop over range(8)\nBound on line 5"),
        (5, "vk", "vk: reduction axis, bound to k\nBound on line 6"),
        (7, "i,", "i: loop over T.parallel(2)\nBound on line 7"),
    ],
)
def test_a_variable_has_a_type(number, following, expected):
    assert FINDER.describe(at(number, following), compact=True) == expected


def test_only_a_call_leads_to_a_function():
    assert at(2, "add") == at(3, 'add"') == CalleeSymbol("add")
    assert at(3, "my_op") == CalleeSymbol("my.op")
    assert [at(0, "add"), at(3, "add("), at(3, 'lv"'), at(3, "lv=")] == [None] * 4


@pytest.mark.parametrize(("symbol", "lines"), [(at(4, "i,"), [4, 5]), (at(2, "lv"), [2, 3])])
def test_uses_are_of_that_variable_alone(symbol, lines):
    assert [n for n, line in enumerate(LINES) for _ in FINDER.uses(symbol, n, line)] == lines


def test_a_torchscript_value_has_a_type():
    lines = ["graph(%x.1 : Float(1, 4)):", "  %y : Tensor = aten::relu(%x.1)"]
    finder = SymbolFinder(Function("torchscript", "\n".join(lines)), lines)
    symbol = finder.at(1, lines[1], lines[1].index("x.1"), ())
    assert finder.describe(symbol, compact=True).startswith("%x.1: Float(1, 4)\n")
