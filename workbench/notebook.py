"""A recorder for code that is already running TVM.

This is public API. It imports TVM, and no Qt.
"""

from workbench.compilers.tvm.recording.notebook import Recorder

__all__ = ["Recorder"]
