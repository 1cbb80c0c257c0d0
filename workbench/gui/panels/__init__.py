"""The panels. They never import one another, and communicate through the Workspace."""
