"""Having people label a random sample of a run's answers, blind."""
