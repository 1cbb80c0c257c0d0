"""The diff of a 200,000-line function with a fifth of its lines edited, against difflib.

The text is what TVM prints for a legalized transformer, with its layer repeated and numbered on
as TVM would. A seeded fifth of the bindings then get another kernel, shape or operand. difflib is
timed on `SequenceMatcher.get_opcodes` of lines that are already split. Ours is timed from text to
blocks, which takes in pairing the edited lines. Word marks are made later, for the rows in view.

With every variable renumbered as well, the two do different jobs: difflib finds nothing in common
and marks it all, while we follow each variable.
"""

import difflib
import random
import re

from tests import models
from tests.benchmarks.figures import Figure, medians
from workbench.analysis.diff.functions import diff_function
from workbench.model.ir import Constant, Function

LINES = 200_000
_VARIABLE = re.compile(r"\blv(\d*)\b")
_CONSTANT = re.compile(r'(?<=GenericConst"\]\[)\d+')


def printed_lines():
    from tvm import relax

    module = relax.transform.LegalizeOps()(models.transformer_module(layers=3))
    lines = module["main"].script(name="main").splitlines()
    start = next(n for n, line in enumerate(lines) if "dataflow" in line) + 1
    size = sum(line.lstrip().startswith("lv") for line in lines) // 3
    weights = len(_CONSTANT.findall("".join(lines))) // 3
    layer = "\n".join(lines[start + size : start + 2 * size])
    body = lines[start - 3 : start + size]
    for n in range(LINES // size):
        text = _VARIABLE.sub(lambda m, n=n: f"lv{int(m[1]) + n * size}", layer)
        body += _CONSTANT.sub(lambda m, n=n: str(int(m[0]) + n * weights), text).split("\n")
    return body[:LINES]


def edited(lines):
    chance, lines = random.Random(0), list(lines)
    for place in chance.sample(range(50, len(lines)), len(lines) // 5):
        head, _, call = lines[place].partition(" = ")
        old, new = chance.choice([("call_tir(", "call_tir(tuned_"), ("(1, ", "(2, "), ("lv", "")])
        changed = call.replace(old, new, 1) if new else _VARIABLE.sub("x", call, 1)
        lines[place] = f"{head} = {changed}"
    return lines


def function(lines):
    text = "\n".join(lines)
    count = max(map(int, _CONSTANT.findall(text))) + 1
    return Function("tvmscript", text, tuple(Constant(f"{n:016x}", "", 0) for n in range(count)))


def renumbered(lines):
    """As after a pass that adds a binding at the top: every later variable has a new name."""
    later = (_VARIABLE.sub(lambda m: f"lv{int(m[1] or 0) + 1}", line) for line in lines[3:])
    return [*lines[:3], "        lv = R.negative(x)", *later]


def marked_by_difflib(before, after):
    codes = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return sum(end - start for tag, _, _, start, end in codes if tag != "equal")


def contest(before, after, rounds):
    """Our time over difflib's, and how many new lines each marks."""
    old, new, marked = function(before), function(after), {}
    times = medians(
        {
            "ours": lambda: marked.update(ours=diff_function("main", old, new).counts()[1]),
            "difflib": lambda: marked.update(difflib=marked_by_difflib(before, after)),
        },
        rounds,
    )
    detail = "; ".join(f"{who} {times[who]:.2f} s, marks {marked[who]:,}" for who in times)
    return times["ours"] / times["difflib"], marked["ours"], detail


def measure():
    before = printed_lines()
    after = edited(before)
    edits = sum(old != new for old, new in zip(before, after, strict=True))
    ratio, marked, detail = contest(before, after, rounds=5)
    yield Figure("diff of 200,000 lines with a fifth edited, over difflib", ratio, 0.2, detail)
    yield Figure("lines marked, over lines edited", marked / edits, 1.0)
    ratio, marked, detail = contest(before, renumbered(after), rounds=5)
    yield Figure("the same with every variable renumbered too, over difflib", ratio, 2.0, detail)
    yield Figure("lines marked then, over lines edited", marked / (edits + 1), 1.01)
