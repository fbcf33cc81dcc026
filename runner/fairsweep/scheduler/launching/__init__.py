"""Starting, continuing and cancelling a run, and all that is checked and said first."""
