"""Tuning with MetaSchedule's search, cost model and database."""
