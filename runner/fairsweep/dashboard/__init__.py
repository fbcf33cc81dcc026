"""Live views of runs: the web dashboard, its metrics, and the status screen in a terminal."""
