"""fairsweep: a distributed benchmark runner for AI agents."""
