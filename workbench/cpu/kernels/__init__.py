"""Passes over PrimFuncs: the one that applies the rules, and those that follow it."""
