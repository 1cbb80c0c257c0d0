"""Running a pipeline, and recording its passes as spans and snapshots."""
