"""Windows that ask a question or show one thing, and then close."""
