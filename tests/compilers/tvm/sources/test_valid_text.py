"""An upgrade leaves alone what is valid today, and reaches every file that a script imports."""

import runpy
import textwrap

import numpy as np
import pytest
import tvm

from tests import models
from workbench.compilers.tvm.inputs import reading
from workbench.compilers.tvm.sources.upgrades import upgraded
from workbench.compilers.user_code import snippets
from workbench.model.project import Input

SUM = """
@T.prim_func
def main(A: T.Buffer((4,), "float32"), B: T.Buffer((1,), "float32")):
    T.func_attr({"tir.noalias": True})
    acc: T.float32 = T.float32(0)
    for i in range(4):
        acc = acc + A[i]
    B[0] = acc
"""
OLD_BLOCK = """
@T.prim_func
def other(A: T.Buffer((1,), "float32")):
    with T.block("b"):
        A[0] = 0.0
"""


def in_module(*functions):
    return "@I.ir_module\nclass Module:" + textwrap.indent("".join(functions), "    ")


def result_of(module):
    out = tvm.runtime.tensor(np.zeros(1, "float32"))
    main = tvm.IRModule({"main": module["main"]})
    tvm.compile(main, "llvm")["main"](tvm.runtime.tensor(np.float32([1, 2, 3, 4])), out)
    return out.numpy()[0]


@pytest.mark.parametrize(
    "text",
    [
        SUM,
        SUM.replace("acc = acc +", "acc +="),
        "# from tvm.script import tir as T\n" + SUM,
        "from tvm.script import tir as T\n" + SUM,
        in_module(SUM, OLD_BLOCK),
    ],
    ids=["old-key", "augmented", "old-header", "old-import", "old-sibling"],
)
def test_a_mutable_scalar_stays_mutable(text):
    assert result_of(reading.load(Input(text=text))[0]) == 10


PLAIN = """
@T.prim_func
def f(A: T.Buffer((4,))):
    x: T.float32 = A[0]
    B = T.alloc_buffer((4,))
"""
VALID = {
    "old-key-as-data": "key = 'tir.noalias'\nprint(len(key))\n" + PLAIN,
    "own-tir": "from mine import tir\nx = tir.block\n" + PLAIN,
    "own-tir-module": "import tir\nx = tir.Block()\n",
    "own-block-call": PLAIN + "    helpers.block(A)\n",
    "header-beside-import": "# from tvm.script import tir as T\nfrom tvm.script import tirx as T\n"
    + PLAIN,
    "header-in-string": 'text = """\n# from tvm.script import tir as T\n"""\n',
    "unchecked-blocks": OLD_BLOCK.replace("block", "sblock").replace(
        "prim_func", "prim_func(check_well_formed=False)"
    ),
    "parameter-hides-import": "from tvm.script import tirx as T\ndef f(T):\n    return T.block\n",
    "own-class": "class tir:\n    Block = 1\nx = tir.Block\n",
    "shim": "T.block = mine\nwith T.block():\n    pass\n",
    "version-probe": "try:\n    from tvm import tir\n    K = 2\nexcept ImportError:\n    K = 3\n",
    "broad-probe": "try:\n    kind = tvm.tir.PrimFunc\nexcept Exception:\n    kind = None\n",
    "keyword": "from mine import make\nx = make(out_sinfo=1), dict(struct_info=2)\n",
    "dict-key": "sizes = {'tir.noalias': 4}\nn = sum(sizes.values())\n",
    "own-attribute": "g = f.with_attr('tir.mine', 1)\n",
    "attribute-read-back": "n = f.with_attr('tir.noalias', 1).attrs['tir.noalias']\n",
    "both-keys": "T.func_attr({'tir.noalias': True, 'tirx.noalias': False})\n",
    "dtype-as-data": "w = np.load('w.npz')['e4m3_float8']\n",
    "own-target": "def f(target):\n    return len(target)\nf(target='llvm -mcpu=x')\n",
    "own-scope": "with pool.alloc_buffer(4) as b:\n    pass\n",
    "packed-attribute": "R.call_packed('f', x, dtype='void')\n",
    "log-in-string": 'text = """\n[12:00:00] a.cc:1: Warning\n\xa0\x1b[0m\n"""\n',
}


@pytest.mark.parametrize("case", VALID)
def test_valid_text_is_not_touched(case):
    assert upgraded(snippets.code_in(VALID[case]))[0].text == VALID[case]


def test_a_valid_function_is_not_taken_for_its_old_neighbour():
    assert upgraded(OLD_BLOCK + PLAIN)[0].text.endswith(PLAIN)


@pytest.mark.parametrize(
    "text",
    [
        "t = OLD\nprint(t)\ntvm.target.Target(t)",
        "def f(target=OLD):\n    tvm.compile(mod, target=target)",
        "def f(t):\n    return tvm.target.Target(t)\nf(OLD)",
    ],
)
def test_an_old_target_is_followed_through_variables(text):
    old, new = "'llvm -mcpu=x'", "{'kind': 'llvm', 'mcpu': 'x'}"
    assert upgraded(text.replace("OLD", old))[0].text == text.replace("OLD", new)


def test_a_flattened_scope_does_not_replace_the_variable_that_it_hid():
    text = """
        @T.prim_func
        def main(A: T.Buffer((4,), "float32"), B: T.Buffer((1,), "float32")):
            with T.LetStmt(A[0]) as x:
                with T.LetStmt(x + A[3]) as x:
                    B[0] = x
                B[0] = B[0] * 10.0 + x
    """
    assert result_of(reading.load(Input(text=textwrap.dedent(text)))[0]) == 51


LAYERS = """
import tvm
from tvm import tir
from tvm.script import tir as T

def shift(n):
    @tvm.script.ir_module
    class Shift:
        @T.prim_func
        def main(A: T.Buffer((n,), "float32")):
            for i in range(n):
                with T.block("b"):
                    v = T.axis.spatial(n, i)
                    A[v] = A[v] + 3.0
    sch = tir.Schedule(Shift)
    sch.split(sch.get_loops(sch.get_block("b"))[0], [None, 4])
    return sch.mod
"""
TODAY = (
    LAYERS.replace("import tir\n", "import s_tir as tir\n")
    .replace("import tir as", "import tirx as")
    .replace("block", "sblock")
    .replace("prim_func", "prim_func(s_tir=True)")
)


@pytest.mark.parametrize(
    ("file", "imports"),
    [
        ("layers.py", "from layers import shift"),
        ("nets/layers.py", "from nets.layers import shift"),
        ("lib/layers.py", "import sys\nsys.path.append('lib')\nfrom layers import shift"),
    ],
)
def test_an_imported_file_is_upgraded(file, imports, tmp_path):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(LAYERS)
    (tmp_path / "today.py").write_text(TODAY + "mod = shift(8)")
    module, loaded = reading.load(models.written(tmp_path, f"{imports}\nmod = shift(8)\n"))
    tvm.ir.assert_structural_equal(module, runpy.run_path(str(tmp_path / "today.py"))["mod"])
    notes = list(map(str, loaded.notes))
    assert "In layers.py: T.block is now T.sblock. (line 12)" in notes
    assert "In layers.py: A Schedule's get_block is now get_sblock. (line 16)" in notes
    assert (tmp_path / file).read_text() == LAYERS


def test_only_a_schedule_gets_the_old_method_and_only_while_the_script_runs():
    text = TODAY.replace("get_sblock", "get_block") + textwrap.dedent("""
        class Net:
            def get_block(self):
                return 8
        def is_old():
            return hasattr(tir.Schedule, "get_block")
        mod = shift(Net().get_block() + 4 * is_old())
    """)
    module, loaded = reading.load(Input(text=text, module="mod"))
    assert "T.grid(2, 4)" in module.script()
    assert [note.lines for note in loaded.notes] == [(16,)]
    assert "get_block" not in vars(tvm.s_tir.Schedule)
