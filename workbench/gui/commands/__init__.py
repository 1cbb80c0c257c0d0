"""Everything on the menus. Each module declares its commands with `actions.command`."""
