"""Every key of a definition, and the plan that a definition is frozen into."""
