"""Expanding a plan into tasks and seeing each one through."""
