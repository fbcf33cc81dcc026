"""The run's SQLite file, which is the truth about it."""
