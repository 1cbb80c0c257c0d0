from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.strategies import literals
from workbench.model import expressions
from workbench.model.errors import UserError

PIECES = [*"()[]{},:-=*.'#\n 1", "True", "None", "a", "path", "'s'", "1.5", "lambda", "\0"]


@given(literals)
def test_a_literal_keeps_its_value(value):
    text = expressions.canonical(repr(value))
    assert repr(expressions.literal(text)) == repr(value)
    assert expressions.canonical(text) == text


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_any_text_is_refused_or_has_a_fixed_spelling(text):
    spelled = None
    with suppress(UserError):
        spelled = expressions.canonical(text)
    if spelled is not None:
        assert expressions.canonical(spelled) == spelled
        assert expressions.literal(spelled) == expressions.literal(text)


def test_layout_and_comments_do_not_count():
    assert expressions.canonical('[ 0x10,  # sixteen\r\n  "a" ]') == "[16, 'a']"


def test_names_are_looked_up_and_called():
    known = {"gpu.Rule": lambda *args, **kwargs: (args, kwargs), "target": "llvm"}
    text = "[gpu.Rule(1, on=target)]"
    assert expressions.names(text) == ["gpu.Rule", "target"]
    assert expressions.evaluate(text, known.__getitem__) == [((1,), {"on": "llvm"})]
    assert expressions.literal(text) is ...


@pytest.mark.parametrize(
    "text",
    [
        "1 + 1",
        "-True",
        "--1",
        "a[0]",
        "a().b",
        "a()()",
        "'x'.upper",
        "lambda: 0",
        "[x for x in y]",
        "f'{a}'",
        "b'x'",
        "{**a}",
        "a(*b)",
        "a(**b)",
        "{1}",
        "...",
    ],
)
def test_what_is_no_literal_or_name_is_refused(text):
    with pytest.raises(UserError, match="Nothing is evaluated"):
        expressions.canonical(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[" * 70 + "]" * 70, "nests deeper"),
        ("[" * 5000 + "]" * 5000, "nested"),
        ("-" * 100_000 + "1", "nests deeper"),
        ("0x" + "f" * 5000, "too many digits"),
        ("1" * 1_000_001, "longer than the limit"),
    ],
    ids=["deep", "deeper", "signs", "digits", "long"],
)
def test_limits(text, message):
    with pytest.raises(UserError, match=message):
        expressions.canonical(text)


def test_a_syntax_error_quotes_its_line():
    with pytest.raises(UserError, match="`2 2]`") as caught:
        expressions.parse("[1,\n2 2]")
    assert caught.value.line == 2


@given(st.text())
def test_any_file_name_survives(name):
    text = expressions.path_expression(name)
    assert expressions.path_in(text) == expressions.literal(text) == name


@pytest.mark.parametrize("text", ["path", "path(1)", "path('a', x=1)", "[path('a')]"])
def test_a_path_that_could_not_be_made_relative_is_a_name_like_any_other(text):
    assert expressions.path_in(text) is None
    assert expressions.names(text) == ["path"]
