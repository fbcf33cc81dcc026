"""Reading definitions and the files that they name."""
