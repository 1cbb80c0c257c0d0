"""The workbench's one public Python API: a recorder for code that is already running TVM.

This imports TVM, and no Qt.
"""

from workbench.compilers.tvm.notebook import Recorder

__all__ = ["Recorder"]
