"""Changes of the input that the Input page and the commands share."""

import re
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QMimeData

from workbench.gui.state.workspace import Workspace
from workbench.model.errors import UserError
from workbench.model.ir import InputSummary
from workbench.model.pipeline import renewed
from workbench.model.project import Input
from workbench.model.script_compiles import with_compile
from workbench.storage.compiler_choice import TORCHSCRIPT

PAGE = "Input"
MAX_TEXT = 16_000_000
"""Characters of text that a project holds itself, and that the editor opens."""

_MODULE = re.compile(
    r'^[^\w\n]*(?:@[\w.]*(?:ir_module|prim_func|function)\b|(?:import|from) tvm\b|"root_index")',
    re.M,
)
_DEFINES = (
    r"(?:def|class|import|from)\b"
    r"|[\w, ]+= *(?:[-\d.]|[TRI]\.|TypeVar\(|tvm\.ir\.load_json\()"
)


def is_script(text: str) -> bool:
    """Whether it has outermost statements beyond those of printed IR, and so may have effects.

    It goes by the look of the lines, since the text may be half typed. It is no protection.
    """
    margin = re.search(r"^( *)[\w@]", text, re.M)
    return bool(
        margin
        and re.search(rf"^(?!{margin[1]}(?:{_DEFINES})) {{0,{len(margin[1])}}}\w", text, re.M)
    )


def derive(workspace: Workspace, name: str, source: Input) -> None:
    """Set an input that was derived from the current one. It is trusted only if that one is."""
    document = workspace.document
    if document.trusted:
        document.edit(name, input=source)
    else:
        document.restore(name, replace(document.project, input=source))


def pick_module(workspace: Workspace, name: str | None) -> None:
    if source := workspace.project.input:
        derive(workspace, f"Pick {name or 'no module'}", replace(source, module=name))


def adopt_passes(workspace: Workspace, loaded: InputSummary) -> None:
    """Take a script's own passes as the pipeline, with the context that it ran them in."""
    if compiled := loaded.own_compile:
        project = with_compile(workspace.project, compiled)
    else:
        steps = renewed(loaded.pipeline)
        project = replace(workspace.project, pipeline=steps, context=loaded.context)
    workspace.document.edit(
        "Use the script's passes",
        pipeline=project.pipeline,
        context=project.context,
        preset=project.preset,
    )
    workspace.selection.set_steps(())


def local_file(data: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()), None)


def is_openable(data: QMimeData | None) -> bool:
    """Whether pasted or dropped text looks like a module.

    Other text is ignored, so that a stray paste runs nothing.
    """
    marks = (_MODULE, TORCHSCRIPT)
    return bool(data and (local_file(data) or any(mark.search(data.text()) for mark in marks)))


def take(workspace: Workspace, data: QMimeData | None) -> None:
    """Open a pasted or dropped file; or make text the input, under the present pipeline."""
    data = data or QMimeData()
    if path := local_file(data):
        workspace.open_requested.emit(path)
        return
    text = data.text().replace("\r\n", "\n").removeprefix("\ufeff")
    if not text.strip():
        raise UserError("There is no text to paste. Copy printed IR or a Python script first.")
    if len(text) > MAX_TEXT:
        raise UserError(f"The text has over {MAX_TEXT:,} characters. Save it, and open the file.")
    workspace.document.edit("Paste input", input=Input(text=text))
    workspace.reveal.emit(PAGE)
