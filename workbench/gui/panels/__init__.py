"""The panels. They never import one another: they meet in the Workspace."""
