"""Watching and steering a run from outside its scheduler."""
