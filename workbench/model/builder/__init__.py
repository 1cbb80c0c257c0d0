"""A module that is composed in the Builder: its data, what each scope allows, and its edits."""
