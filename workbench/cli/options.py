"""The options that set a worker up: its interpreter, compiler, plugins and memory."""

from pathlib import Path
from typing import Annotated

from typer import Option

from workbench.model.project import CompilerName
from workbench.storage import interpreter

Repeated = list[str] | None
Plugins = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="A Python file with passes and instruments of your own."),
]
MaxMemory = Annotated[
    int | None, Option(metavar="MB", min=1, max=2**40, help="Limit the worker's memory.")
]
CompilerOption = Annotated[
    CompilerName | None,
    Option(help="The compiler to use, if the input does not decide it. By default tvm."),
]


def _choose_python(text: str | None) -> None:
    if text is not None:
        interpreter.choose(text)


PythonOption = Annotated[
    str | None,
    Option(
        metavar="PATH",
        callback=_choose_python,
        help="The interpreter, or its environment's folder, whose TVM to use.",
    ),
]
"""For every command that starts a worker. It takes effect by itself, as it is parsed."""


def input_file(argument: Path) -> Path:
    """The file that is read for an input. Standard input may be redirected from one."""
    return Path("/dev/stdin") if str(argument) == "-" else argument
