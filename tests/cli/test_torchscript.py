import json
from pathlib import Path

from tests.torch_models import GRAPH, NETWORK


def test_run_compare_and_output(cli):
    Path("net.py").write_text(NETWORK, encoding="utf-8")
    assert cli("run", "net.py", "-o", "out.txt", "--save-run", "a.pwbrun")[0] == 0
    text = Path("out.txt").read_text()
    assert (
        text.startswith("graph(") and text.count("aten::conv2d") == 5 and "batch_norm" not in text
    )
    shown = cli("show", "a.pwbrun", "--settings")[1]
    assert "opt_level: 2" in shown and "target:" not in shown
    cli("run", "net.py", "--disable", "jit.fold_frozen_conv_bn", "--save-run", "b.pwbrun")
    status, out, _ = cli("compare", "a.pwbrun", "b.pwbrun", "--json")
    assert (status, json.loads(out)["first_difference"]["a"]) == (1, "fold_frozen_conv_bn")
    assert "Kernel" not in cli("compare", "a.pwbrun", "b.pwbrun")[1]
    status, _, err = cli("run", "net.py", "-o", "out.json")
    assert status == 2 and ".txt (the graph's text)" in err


def test_the_compiler_option(cli):
    assert '"jit.cse"' in cli("passes", "--compiler", "torchscript", "--json")[1]
    Path("bare.py").write_text("def f(x):\n    return x + x\n")
    assert cli("run", "bare.py", "--compiler", "torchscript", "--save-project", "p.pwb")[0] == 0
    assert "inline" in cli("run", "p.pwb")[1]
    assert "has no targets" in cli("run", "p.pwb", "--target", "cuda")[2]
    status, _, err = cli("run", "module.py", "--compiler", "torchscript")
    assert status == 2 and "is an input for tvm" in err


def test_dumps_are_named_as_text(cli):
    Path("g.txt").write_text(GRAPH)
    assert cli("run", "g.txt", "--pipeline", "jit.cse", "--instrument", "DumpIR('ir')")[0] == 0
    assert Path("ir/000_cse.txt").read_text().count("aten::add") == 1
