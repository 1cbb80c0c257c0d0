"""The Tune page: the budget, each kernel's trials as they come, and the result."""
