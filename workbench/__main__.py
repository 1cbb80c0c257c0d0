"""The `workbench` command: the window when it is given no subcommand, else the command line."""

import sys
from pathlib import Path

from workbench.members import names_in


def main() -> None:
    commands = [name.replace("_", "-") for name in names_in("workbench.cli.commands")]
    arguments = sys.argv[1:]
    if arguments and (arguments[0] in commands or arguments[0].startswith("-") or arguments[1:]):
        from workbench.cli.app import run_command

        sys.exit(run_command(arguments))
    file = Path(arguments[0]) if arguments else None
    if file and not file.exists():
        known = ", ".join(commands)
        print(f"Error: {file} is neither a file nor a command ({known}).", file=sys.stderr)
        sys.exit(2)

    from workbench.gui.application import launch

    sys.exit(launch(file))


if __name__ == "__main__":
    main()
