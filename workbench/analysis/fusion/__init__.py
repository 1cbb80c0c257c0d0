"""Explains, from printed IR, which calls FuseOps fused and why it left the others apart.

`groups` reads what the pass did from its output. `partitioner` applies its rules to its input to
learn which rule refused an edge, `reasons` words that, and `explanation` puts them together.
"""
