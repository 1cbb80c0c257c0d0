"""The diagnosis use case: locate a fault, reduce it, and write a verified reproducer."""
