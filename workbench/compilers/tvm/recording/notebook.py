"""The recorder as an ordinary PassInstrument."""

import os
import sys
from pathlib import Path
from typing import Any

from tvm.ir.instrument import PassInstrument

from workbench.compilers.running.live_file import LiveRunFile, ending
from workbench.compilers.tvm.recording.pass_interceptor import PassInterceptor
from workbench.storage import run_file


class Recorder(PassInstrument):
    """An instrument that writes every pass of its contexts, with the IR, to a run file.

    ::

        with tvm.transform.PassContext(instruments=[Recorder("build.pwbrun")]):
            tvm.compile(mod, "llvm")

    The file is written as passes run, and is complete when the context is left. Using the same
    recorder in another context adds to the run.

    Parameters
    ----------
    path : str or Path
        The run file. One that is there is replaced when the first context is entered.
    keep_weights : bool
        Also store input modules that have weights, so that a project made from the recording
        has its input.
    """

    __slots__ = ("__dict__",)

    def __init__(self, path: str | os.PathLike[str], *, keep_weights: bool = False) -> None:
        run_file.check_replaceable(Path(path))
        self._file = LiveRunFile(Path(path), keep_weights=keep_weights)
        self._interceptor = PassInterceptor(self._file)
        self._being_handled: list[BaseException | None] = []
        super().__init__()

    def enter_pass_ctx(self) -> None:
        if not self._being_handled:
            self._file.open()
            self._interceptor.listen(self)
        self._being_handled.append(sys.exception())

    def exit_pass_ctx(self) -> None:
        earlier, error = self._being_handled.pop(), sys.exception()
        if not self._being_handled:
            self._interceptor.close(ending(None if error is earlier else error))

    def should_run(self, mod: Any, info: Any) -> bool:
        return self._interceptor.should_run(mod, info)

    def run_before_pass(self, mod: Any, info: Any) -> None:
        self._interceptor.run_before_pass(mod, info)

    def run_after_pass(self, mod: Any, info: Any) -> None:
        self._interceptor.run_after_pass(mod, info)
