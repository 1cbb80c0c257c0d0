"""Names the pass that broke a model, shrinks the fault, and proves a reproducer of it.

Nothing here knows a compiler: a worker runs, verifies, builds and compares on request.
"""
