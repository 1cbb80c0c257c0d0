"""Profiling a deployable build: its kernels' work, its memory, and the limits of its CPU."""
