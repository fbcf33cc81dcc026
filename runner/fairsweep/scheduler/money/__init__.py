"""Granting the budget, and foreseeing what tasks will cost."""
