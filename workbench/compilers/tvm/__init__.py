"""Apache TVM. This is the only package that imports it."""
