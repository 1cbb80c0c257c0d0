import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.compilers.user_code.snippets import code_in

CODE = "@decorated\nclass A:\n    def f(x):\n        return x"


@given(
    margin=st.sampled_from(["", " ", "    ", "\t", "\xa0\xa0"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    fence=st.sampled_from([None, "```", "```python", "``` Python", "~~~py", "````python title=a"]),
    above=st.lists(st.sampled_from(["", "### Steps", "It's `this`:"]), max_size=3),
    closed=st.booleans(),
)
def test_the_code_is_found_and_keeps_its_line(margin, newline, fence, above, closed):
    body = textwrap.indent(CODE, margin).split("\n")
    before = [*above, margin + fence] if fence else []
    after = [margin + fence[0] * fence.count(fence[0]), "Thanks!"] if fence and closed else []
    found = code_in(newline.join([*before, *body, *after]))
    assert found.rstrip() == "\n" * len(before) + CODE


@pytest.mark.parametrize("tag", ["", "bash", "text"])
def test_a_log_beside_the_code_is_left_out(tag):
    log = 'Traceback (most recent call last):\n  File "a.py"\n    mod = f(mod)\nTVMError: no'
    assert code_in(f"```\n{CODE}\n```\n```{tag}\n{log}\n```").strip() == CODE


@pytest.mark.parametrize(
    "dressed",
    [
        "\n" + CODE.replace("class", "\x1b[38;5;28;01mclass\x1b[39;00m"),
        ">\n" + textwrap.indent(CODE, "> "),
        f"> ```\n{textwrap.indent(CODE, '> ')}",
        f"[09:00:01] /src/ir/transform.cc:672: PrintIR(it's here):\n{CODE}",
        f"\n[09:00:01] /src/mine.cc:7: {CODE}",
        f"Print IR before: FuseOps\n{CODE}",
    ],
)
def test_what_a_terminal_a_log_or_a_reply_adds_is_left_out(dressed):
    assert code_in(dressed) == f"\n{CODE}"


def test_several_fences_are_one_script():
    assert code_in("```py\na = 1\n```\nthen\n```py\nb = a\n```").split() == list("a=1b=a")


def test_a_fence_in_a_docstring_is_no_fence():
    text = '"""Use:\n```python\nx = 1\n```\n"""\n' + CODE
    assert code_in(text) == text


def test_a_selection_may_start_at_the_decorator():
    assert code_in(textwrap.indent(CODE, "    ").lstrip()) == CODE
