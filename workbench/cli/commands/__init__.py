"""One module a command. Each has a Typer function or app called `command`."""
