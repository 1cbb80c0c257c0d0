"""The menu commands, and the window's automatic reactions to changes in the workspace.

A module declares its commands with `actions.Command`, and connects to the Workspace in `watch`.
`frame.contents` lists both.
"""
