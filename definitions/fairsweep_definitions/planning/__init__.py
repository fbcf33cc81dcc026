"""Resolving a definition into a plan, with every check that needs no provider."""
