"""Using the catalogue outside a run: listing it, and grading one captured answer."""
