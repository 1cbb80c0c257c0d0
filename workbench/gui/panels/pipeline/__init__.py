"""The pipeline editor, which also shows each step's outcome in the selected run."""
