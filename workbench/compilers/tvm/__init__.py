"""Apache TVM. This is the only package that imports it."""

from workbench.compilers.tvm import renames

renames.add_missing()
