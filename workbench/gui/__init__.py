"""The window. This is the only package that imports Qt.

State lives in the objects that `Workspace` gathers. Panels show it, and commands change it.
"""
