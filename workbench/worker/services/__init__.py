"""What a worker can be asked. Each module registers handlers with `session.handle`."""
