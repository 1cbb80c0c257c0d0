"""Everything that is stored on disk. Writes are atomic, and a damaged file is never overwritten."""
