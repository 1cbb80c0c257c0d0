"""Every Python that a test starts imports this, since conftest.py puts its folder on PYTHONPATH.

`import tvm` imports PyTorch wherever that is installed, which makes it three times as slow. Here
it finds none, as in the default installation. PyTorch can still be imported before or after it.
"""

import sys


class NoTorchWhileTvmImports:
    def find_spec(self, name, path=None, target=None):
        frame = sys._getframe() if name == "torch" else None
        while frame:
            if frame.f_globals.get("__name__") in ("tvm", "tvm_ffi"):
                raise ModuleNotFoundError("No module named 'torch'", name="torch")
            frame = frame.f_back


if sys.platform != "win32":
    sys.meta_path.insert(0, NoTorchWhileTvmImports())
