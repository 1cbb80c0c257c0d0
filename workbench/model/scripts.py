"""The marks and names by which generated reproducers and tests are known."""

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


def pytest_name(label: str) -> str:
    """`test_fuse_tir` for `FuseTIR`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", label, re.ASCII)
    return "_".join(["test", *(words or ["pass"])]).lower()
