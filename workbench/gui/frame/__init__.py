"""The window around the panels: its bars, docks and menus."""
