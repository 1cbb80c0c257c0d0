"""Schedule traces, on TVM's own `Schedule` and `Trace`."""
