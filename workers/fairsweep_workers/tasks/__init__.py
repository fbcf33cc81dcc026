"""The one task function, and the ways in which it is run."""
