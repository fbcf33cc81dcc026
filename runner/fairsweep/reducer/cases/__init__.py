"""Single cases: finding them, choosing examples among them, and all that is known of one."""
