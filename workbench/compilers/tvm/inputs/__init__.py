"""Every kind of input, read into an IRModule."""
