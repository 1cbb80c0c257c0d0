"""The compilers that a worker can drive, and what they share: the recorder and the instruments.

Nothing here is imported by the application's process.
"""
