import pytest

from workbench.analysis.diagnosis.places import place_of
from workbench.model.diagnosis import MessageLocation
from workbench.model.ir import Function

SNAPSHOT = {
    "main": Function("tvmscript", "def main(x):\n  lv = R.exp(x)\n  R.kill(lv)\n  return lv1"),
    "kernel": Function("tvmscript", "def kernel(x):\n  x[0] = 1"),
}


@pytest.mark.parametrize(
    ("message", "function", "line"),
    [
        ("It contains an impure call: R.kill(lv).", "main", 3),
        ("Var lv is not defined.", "main", 3),
        ("Var lv is defined more than once.", "main", 2),
        ('variable x was defined at <root>.functions[I.GlobalVar("kernel")]', "kernel", 1),
        ("error: bad store\n 2 |  x[0] = 1\n   |  ^^^^", "kernel", 2),
        ("Something is wrong in kernel", "kernel", None),
    ],
)
def test_a_message_is_traced_to_its_line(message, function, line):
    assert place_of(message, SNAPSHOT, True) == MessageLocation(function, line, True)


def test_a_message_that_quotes_nothing_points_nowhere():
    assert place_of("Index 1 out of bounds 1 (a+[", SNAPSHOT, False) is None
