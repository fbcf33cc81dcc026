"""One module for each group of commands. Each imports what is slow on first use."""
