"""Comparing two runs, or a run with a saved baseline."""
