"""Building and running TVM modules: the lowering, valid inputs, and a reproducer's TVM half."""
