"""The pure parts of a diagnosis: its searches, and its report in words."""
