"""Recording the passes that the user's own code runs."""
