"""A project as a Python program that needs only TVM."""
