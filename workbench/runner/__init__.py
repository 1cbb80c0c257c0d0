"""Starts, limits, stops and restarts workers, and builds runs from their events.

It imports no Qt.
"""
