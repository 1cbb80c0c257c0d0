"""Everything on the menus, and what the window does by itself.

A module declares its commands with `actions.Command`, and connects to the Workspace in `watch`.
`frame.contents` lists both.
"""
