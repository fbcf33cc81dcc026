"""Renderings of a run. They compute nothing."""
