"""The kinds of arm, each a way to get an answer."""
