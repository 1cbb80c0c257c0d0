"""Everything that is kept on disk. A write is whole or absent, and a bad file is left alone."""
