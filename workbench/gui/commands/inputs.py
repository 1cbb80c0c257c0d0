"""Choosing the module that the pipeline starts from."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from workbench.gui.actions import Choices, Command, FileKind
from workbench.gui.commands.projects import may_discard
from workbench.gui.dialogs.files import ask_to_open
from workbench.gui.dialogs.shapes import ShapesDialog
from workbench.gui.state.notices import Notice
from workbench.gui.state.waiting import Activity
from workbench.gui.state.workspace import Workspace
from workbench.gui.widgets.main_window import main_window
from workbench.model.errors import UserError
from workbench.model.ir import ModelInput
from workbench.model.project import Input, Project
from workbench.protocol.runs import ListModelInputs

PATTERNS = "*.py *.ipynb *.json *.onnx *.pt2 *.pt *.txt *.md"
_FILTERS = f"Modules and models ({PATTERNS});;All files (*)"


def watch(workspace: Workspace) -> None:
    workspace.compiler_client.input_missing.connect(lambda: _offer_to_locate(workspace))


@FileKind("Modules and models", PATTERNS, lambda path: True, rank=100)
def open_input(workspace: Workspace, path: Path) -> None:
    """Start a project on a module."""

    def begin(source: Input) -> None:
        if may_discard(workspace):
            workspace.document.reset(Project(source))
            workspace.settings.remember(path)

    if not path.is_file():
        raise UserError(f"Cannot open {path}: there is no such file.")
    with_shapes(workspace, Input(str(path)), begin)


@Command("input.choose", "Change &Input…", ("File", 10), "Ctrl+I")
def choose(workspace: Workspace) -> None:
    if path := ask_to_open(workspace, "Choose the input", _FILTERS):
        with_shapes(
            workspace,
            Input(str(path)),
            lambda source: workspace.document.edit("Change input", input=source),
        )


@Command("input.shapes", "Input S&hapes…", ("File", 11), enabled=lambda w: w.project.input)
def shapes(workspace: Workspace) -> None:
    source = workspace.compiler_client.runnable().input
    assert source is not None
    with_shapes(
        workspace,
        source,
        lambda shaped: workspace.document.edit("Set input shapes", input=shaped),
        always_ask=True,
    )


@Command("input.compiler", "Compi&ler", ("File", 15), submenu=True)
def compiler(workspace: Workspace) -> Choices:
    """Choose the compiler for an input that either could read. Other inputs ignore the choice."""
    chosen = workspace.project.compiler
    names = {None: "Follow the input", "tvm": "TVM", "torchscript": "TorchScript"}
    for name, title in names.items():
        choose = partial(workspace.document.edit, "Choose the compiler", compiler=name)
        yield f"{title} (chosen)" if name == chosen else title, choose


def with_shapes(
    workspace: Workspace, source: Input, take: Callable[[Input], None], always_ask: bool = False
) -> None:
    """Call `take` with the input, once the user has fixed any shapes that it leaves open."""

    def ask(inputs: tuple[ModelInput, ...]) -> None:
        if always_ask and not inputs:
            raise UserError("This input's shapes are part of its IR, and cannot be set.")
        if not always_ask and all(isinstance(size, int) for i in inputs for size in i.shape):
            take(source)
            return
        dialog = ShapesDialog(main_window(workspace), inputs, source.shapes)
        dialog.accepted.connect(lambda: take(replace(source, shapes=dialog.shapes())))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    compiler = workspace.project.compiler if always_ask else None
    task = workspace.compiler_client.worker.submit(ListModelInputs(source, compiler))
    workspace.background.when(
        task, ask, activity=Activity(f"Opening {Path(source.path).name}", task.stop)
    )


def _offer_to_locate(workspace: Workspace) -> None:
    source = workspace.project.input
    assert source is not None

    def locate() -> None:
        if path := ask_to_open(workspace, f"Locate {Path(source.path).name}", _FILTERS):
            workspace.document.edit("Locate input", input=replace(source, path=str(path)))
        else:
            _offer_to_locate(workspace)

    text = f"The input {source.path} is not there. It may have been moved."
    workspace.notices.post("input", Notice(text, "warning", (("Locate…", locate),)))
