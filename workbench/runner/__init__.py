"""Starts, limits, stops and restarts workers, and folds their events into runs. No Qt here."""
