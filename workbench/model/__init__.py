"""What things are, as plain data, and the pure functions over them. No I/O happens here."""
