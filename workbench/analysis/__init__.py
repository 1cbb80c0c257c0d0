"""Analyses of runs and their printed IR. They import neither a compiler nor Qt."""
