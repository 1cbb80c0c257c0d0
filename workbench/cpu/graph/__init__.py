"""Passes over the Relax graph. Each keeps the inputs and outputs of every function."""
