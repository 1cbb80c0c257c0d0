"""Which TVM this is, and a check for the combinations that install well and then crash."""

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
    """Kills the process where tvm-ffi does not suit TVM. An empty module would not show it."""
    tvm.ir.load_json(tvm.ir.save_json(tvm.tirx.IntImm("int32", 1)))


def json_diagnosis() -> str:
    """What it means if `try_json` does not return."""
    return (
        f"TVM {tvm.__version__} and tvm-ffi {tvm_ffi.__version__} in {sys.executable} do not work "
        "together: saving IR as JSON crashes. A source build needs the tvm-ffi of its own "
        f"3rdparty folder, and a released TVM needs {SOUND_FFI}. {how_to_install(SOUND_FFI)}"
    )
