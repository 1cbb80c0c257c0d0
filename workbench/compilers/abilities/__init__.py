"""The interfaces of what only some compilers can do."""
