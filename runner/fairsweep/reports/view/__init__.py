"""The view model that every format draws, and how figures are written in it."""
