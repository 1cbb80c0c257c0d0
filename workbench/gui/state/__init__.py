"""What the panels and commands share: the document, the selection, and work under way."""
