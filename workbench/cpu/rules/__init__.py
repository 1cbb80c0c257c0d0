"""DLight rules. Each reads the iterators and accesses of blocks, never their names."""
