"""Other interpreters for the worker to run in, made without a network."""

import sysconfig
import venv
from pathlib import Path

from workbench.runner.bootstrap import NEEDED

TVM = ("tvm", "tvm_ffi", "apache_tvm", "apache_tvm_ffi", "ml_dtypes", "typing_extensions")
"""TVM, and what it depends on."""


def environment(folder, packages=(*NEEDED, *TVM), start_up=""):
    """A virtual environment with links to only these of our packages. Gives its `python`.

    It runs `start_up` whenever it starts.
    """
    venv.create(folder, symlinks=True)
    theirs = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if entry.name.partition(".")[0].partition("-")[0] in packages:
            (theirs / entry.name).symlink_to(entry)
    (theirs / "start_up.py").write_text(start_up)
    (theirs / "start_up.pth").write_text("import start_up")
    return str(Path(folder, "bin", "python"))
