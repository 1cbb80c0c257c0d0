"""The markers and names that identify generated reproducers and tests."""

import ast
import re

SCRIPT_MARK = "# This file fails for as long as the following fault is there."
STEP_TEST_MARK = "# This test fails if the pass no longer turns Before into Expected."
"""The first lines of a reproducer or its test, and of a step's test."""

DATA_SUFFIX = ".data.npz"
DATA_PREFIX = "reproducer_"
"""A script's larger arrays are in a file of its name with this suffix, and are named like this."""

STARTED = "Starting"
REPRODUCED = "The fault is there:"
"""What a reproducer prints before a step that may end its process, and when its check fails."""

IN_OWN_PROCESS = """\
    # The fault may end the process that it is in.
    done = subprocess.run([sys.executable, __file__], capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr"""
"""The body of a test that runs its own file as a script."""


def pytest_name(label: str) -> str:
    """`test_fuse_tir` for `FuseTIR`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", label, re.ASCII)
    return "_".join(["test", *(words or ["pass"])]).lower()


def as_pytest(script: str, label: str) -> str:
    """A script of top-level statements as a test, which runs them in a process of its own."""
    lines = script.split("\n")
    tree = ast.parse(script)
    in_strings = {
        number
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant | ast.JoinedStr)
        for number in range(node.lineno, node.end_lineno or 0)
    }
    start = tree.body[0].lineno - 1
    body = (line if n in in_strings or not line else f"    {line}" for n, line in enumerate(lines))
    test = f"import subprocess\nimport sys\n\n\ndef {pytest_name(label)}():\n{IN_OWN_PROCESS}\n\n"
    return "\n".join([*lines[:start], test, 'if __name__ == "__main__":', *list(body)[start:]])
