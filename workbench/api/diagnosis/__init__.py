"""The diagnosis use case: locate a fault, reduce it, and prove a reproducer."""
