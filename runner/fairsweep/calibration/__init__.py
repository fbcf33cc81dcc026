"""Measuring how far a judge agrees with labelled answers."""
