"""Turning what files hold into definitions, cases and recorded answers."""
