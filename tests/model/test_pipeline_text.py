import re

import pytest
from hypothesis import given

from tests.strategies import CATALOGUE, pipelines
from workbench.model.errors import UserError
from workbench.model.pipeline import MAX_DEPTH, Call, SequentialStep, anonymous, depth
from workbench.model.pipeline_text import format_pipeline, parse_instrument, parse_pipeline

FOLD = Call("relax.transform.Fold")


def parsed(text):
    return anonymous(parse_pipeline(text, CATALOGUE))


@given(pipelines)
def test_formatted_text_parses_back(steps):
    assert parsed(format_pipeline(steps, CATALOGUE)) == anonymous(steps)


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("", []),
        ("Fold", [FOLD]),
        ("\ufeff[tvm.relax.transform.Fold(),\r\n  # again\r\n  fold,]", [FOLD, FOLD]),
        ("tirx.transform.Simplify", [Call("tirx.transform.Simplify")]),
        (
            "Fuse(2, extra=[target])",
            [Call("relax.transform.Fuse", {"level": "2", "extra": "[target]"})],
        ),
        (
            "Apply(gpu.Matmul(), target)",
            [Call("dlight.Apply", {"rules": "[gpu.Matmul(), target]"})],
        ),
        ("Tune('logs')", [Call("relax.transform.Tune", {"work_dir": "path('logs')"})]),
        ("off(Fold)", [Call(FOLD.id, enabled=False)]),
        (
            "tvm.transform.Sequential([Fold], name='tidy', opt_level=1, required=['Fuse'])",
            [SequentialStep("tidy", 1, ("Fuse",), steps=(FOLD,))],
        ),
    ],
)
def test_spellings(text, steps):
    assert parsed(text) == anonymous(tuple(steps))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Foldd", "Did you mean relax.transform.Fold?"),
        ("Simplify", "write relax.transform.Simplify or tirx.transform.Simplify"),
        ("Fold Fuse", "Cannot read `Fold Fuse`"),
        ("Fold, 3", "Expected names or calls"),
        ("Fold(1)", "too many arguments. It takes no arguments"),
        ("Fuse(lvl=1)", "no parameter lvl. It takes level, extra"),
        ("Fuse(1, level=1)", "level twice"),
        ("Fuse('high')", "level takes int, not 'high'"),
        ("Fuse(extra=main)", "Put a string in quotes"),
        ("Fuse(extra=open('f', 'w'))", "open is not a value"),
        ("Filter", "it takes a function"),
        ("Sequential(Fold, level=1)", "not level"),
        ("Sequential(Fold, opt_level=-1)", "opt_level"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=re.escape(message)):
        parsed(text)


def test_nesting_has_a_limit():
    def nested(levels):
        return "Sequential(" * levels + "Fold" + ")" * levels

    assert depth(parsed(nested(MAX_DEPTH))) == MAX_DEPTH
    with pytest.raises(UserError, match="nest at most"):
        parsed(nested(MAX_DEPTH + 1))


def test_an_instrument_is_a_call():
    call = parse_instrument("SkipAfter(3)", CATALOGUE)
    assert (call.id, call.arguments) == ("instrument.SkipAfter", {"count": "3"})
    with pytest.raises(UserError, match="no instrument called Fold"):
        parse_instrument("Fold", CATALOGUE)
