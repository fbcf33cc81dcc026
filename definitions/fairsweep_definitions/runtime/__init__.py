"""Running users' code: importing it, timing it, and reading the folders that it works in."""
