"""Checks: each reads an answer and gives a result."""
