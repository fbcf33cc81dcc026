"""Looking after a process of ours: its logs, its terminal and its children."""
