"""`workbench passes`."""

import msgspec
from rich.table import Table

from workbench.api.options import describe, with_plugins
from workbench.cli.jobs import command_jobs
from workbench.cli.options import CompilerOption, Plugins, PythonOption
from workbench.cli.terminal import JsonFlag, console, notice, print_json
from workbench.model import wording
from workbench.model.catalogue import Parameter
from workbench.model.project import Project


def command(
    plugin: Plugins = None,
    compiler: CompilerOption = None,
    python: PythonOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the passes of the installed compiler, and of plugins."""
    with command_jobs() as jobs:
        catalogue = describe(jobs, with_plugins(Project(compiler=compiler), plugin or ()), notice)
    if as_json:
        print_json(msgspec.to_builtins(catalogue.passes))
        return
    table = Table(box=None, pad_edge=False)
    for title in ("id", "name", "level", "parameters"):
        table.add_column(title, overflow="fold")
    for entry in catalogue.passes:
        parameters = ", ".join(map(_spelled, entry.parameters))
        usage = f"unavailable: {entry.unavailable}" if entry.unavailable else parameters
        table.add_row(entry.id, entry.name, str(entry.opt_level), usage)
    console().print(table)
    print(wording.compiler(catalogue))


def _spelled(parameter: Parameter) -> str:
    default = "" if parameter.default is None else f"={parameter.default}"
    return f"{'*' * parameter.variadic}{parameter.name}{default}"
