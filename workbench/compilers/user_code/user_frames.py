"""The part of a traceback that is in the user's own code."""

import sysconfig
import traceback
from pathlib import Path

_LIBRARIES = {"tvm", "tvm_ffi", "torch", "numpy", "onnx"}
_OURS = Path(__file__).parents[2]
_SHOWN = 4


def user_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """Outermost first. A syntax error's own place counts as a frame."""
    frames = list(traceback.extract_tb(error.__traceback__))
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(traceback.FrameSummary(error.filename, error.lineno, "<module>"))
    # TVM adds a frame again each time that an error crosses into C++ and back.
    distinct = {(frame.filename, frame.lineno): frame for frame in frames}
    return [frame for frame in distinct.values() if _is_users(Path(frame.filename))]


def places(error: BaseException) -> str:
    """Lines to put after the error's message, innermost first; or nothing."""
    return "".join(
        f"\n  at {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        for frame in user_frames(error)[::-1][:_SHOWN]
    )


def _is_users(file: Path) -> bool:
    if file.suffix.lower() != ".py" or file.is_relative_to(_OURS):
        return False
    if file.is_relative_to(sysconfig.get_path("stdlib")) and "site-packages" not in file.parts:
        return False
    # A folder of the user's may be called tvm too, but the library's is a package.
    return not any(p.name in _LIBRARIES and (p / "__init__.py").exists() for p in file.parents)
