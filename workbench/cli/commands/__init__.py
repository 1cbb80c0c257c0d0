"""One module for each command. Each has a Typer function or app called `command`."""

COMMANDS = (
    "build",
    "compare",
    "diagnose",
    "explain-fusion",
    "export",
    "install-launcher",
    "passes",
    "profile",
    "record",
    "run",
    "show",
    "trace",
    "tune",
    "worth",
)
"""Every command, in the order of `--help`. Names, so that one starts without importing the rest."""
