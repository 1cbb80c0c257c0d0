"""Identifies the installed TVM, and detects package combinations that install but then crash."""

import platform
import sys

import tvm
import tvm_ffi

from workbench.model.errors import how_to_install

SOUND_FFI = "apache-tvm-ffi==0.1.14.post1"


def versions() -> dict[str, str]:
    return {
        "TVM": tvm.__version__,
        "tvm-ffi": tvm_ffi.__version__,
        "Python": platform.python_version(),
    }


def try_json() -> None:
    """Save some IR as JSON and load it, which crashes if tvm-ffi does not match TVM.

    An empty module would not crash.
    """
    tvm.ir.load_json(tvm.ir.save_json(tvm.tirx.IntImm("int32", 1)))


def json_diagnosis() -> str:
    """The message to show if `try_json` crashes."""
    return (
        f"TVM {tvm.__version__} and tvm-ffi {tvm_ffi.__version__} in {sys.executable} do not work "
        "together: saving IR as JSON crashes. A source build needs the tvm-ffi of its own "
        f"3rdparty folder, and a released TVM needs {SOUND_FFI}. {how_to_install(SOUND_FFI)}"
    )
