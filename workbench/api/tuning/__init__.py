"""The `tune` use case: search for faster schedules, and keep those that make the model faster."""
