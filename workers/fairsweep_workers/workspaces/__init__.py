"""Each task's own folder: filling it, running commands in it, and storing what changed."""
