"""Gathers the commands, and turns a user's mistake into a message and exit status 2."""

import importlib
import io
import sys
from typing import Annotated

import typer

from workbench import NAME, __version__
from workbench.cli.commands import COMMANDS
from workbench.cli.terminal import USAGE, log_tail
from workbench.model.errors import UserError


def _version(asked: bool) -> None:
    if asked:
        print(f"{NAME} {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Show the version.", is_eager=True)
    ] = False,
) -> None:
    """Build, run and inspect Apache TVM pass pipelines.

    With no command, `workbench [--python PATH] [--safe-mode] [FILE]` opens the window. Safe mode
    loads no plugins and no saved layout.
    """


def run_command(arguments: list[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Reports hold arrows and minus signs, which the code page of a pipe on Windows lacks.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_overview)
    # A command starts sooner if it does not import what the others need.
    for name in [word for word in arguments[:1] if word in COMMANDS] or COMMANDS:
        module = importlib.import_module(f"workbench.cli.commands.{name.replace('-', '_')}")
        if isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=name)
        else:
            app.command(name, context_settings=getattr(module, "SETTINGS", None))(module.command)
    try:
        app(arguments, prog_name="workbench")
    except UserError as error:
        print(f"{log_tail(error.detail)}Error: {error}", file=sys.stderr)
        return USAGE
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0
