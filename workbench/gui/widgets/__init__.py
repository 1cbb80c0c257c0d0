"""Widgets that several panels use. They know nothing of the Workspace."""
