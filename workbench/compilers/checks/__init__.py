"""Checks what a built module computes, and writes reproducers for faults."""
