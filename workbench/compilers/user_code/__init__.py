"""The user's own Python: finding it in a text, running it, and pointing at its lines."""
