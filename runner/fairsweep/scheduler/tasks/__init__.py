"""Which tasks a run lacks, which are under way, and which wait."""
