"""What makes printed IR easier to read: its compact form, and what each name in it stands for."""
