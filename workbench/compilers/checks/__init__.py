"""Checking what a built module computes, and writing down a fault."""
