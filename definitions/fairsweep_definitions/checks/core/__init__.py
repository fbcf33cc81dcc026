"""What every check is made of: its card, its subject and its result."""
