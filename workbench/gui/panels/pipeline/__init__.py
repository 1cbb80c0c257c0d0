"""The Sequential that the user edits, with what the selected run made of each step."""
