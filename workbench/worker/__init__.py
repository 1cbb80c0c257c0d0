"""The process that holds a compiler.

It serves one request at a time, and may crash during any of them.
"""
