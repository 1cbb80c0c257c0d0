"""The interfaces of the features that only some compilers support."""
