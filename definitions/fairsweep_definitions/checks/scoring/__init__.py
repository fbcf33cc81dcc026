"""Running a plan's checks on answers, and combining their results."""
