"""The options that set a worker up: its interpreter, compiler, plugins and memory."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from msgspec.structs import replace
from typer import Option

from workbench.cli.terminal import notice
from workbench.model.catalogue import Catalogue
from workbench.model.errors import UserError
from workbench.model.project import CompilerName, Project
from workbench.protocol.messages import Event
from workbench.protocol.runs import Describe
from workbench.runner.worker import Worker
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
    Option(help="Says which, where the input does not. By default tvm."),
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


def with_plugins(project: Project, given: list[Path] | None) -> Project:
    if missing := [path for path in given or () if not path.is_file()]:
        raise UserError(f"--plugin takes a Python file, and there is none at {missing[0]}.")
    names = (os.path.normpath(path.absolute()) for path in given or ())
    return replace(project, plugins=tuple(dict.fromkeys([*project.plugins, *names])))


def describe(project: Project, worker: Worker, on_event: Callable[[Event], None]) -> Catalogue:
    """The project's catalogue. A broken plugin is only a warning, until something needs it."""
    catalogue = worker.submit(Describe(project), on_event).result()
    for plugin in catalogue.plugins:
        if plugin.error:
            notice(f"Warning: {plugin.complaint}")
    return catalogue
