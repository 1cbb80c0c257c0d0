"""Runs portable jobs on a Dask cluster, whose tasks each drive a killable worker."""
