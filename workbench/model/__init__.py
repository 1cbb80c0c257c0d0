"""The data types of projects, pipelines and runs, and pure functions on them. They do no I/O."""
