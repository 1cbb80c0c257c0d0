"""What is worked out from runs and their IR, with no compiler in this process and no Qt."""
