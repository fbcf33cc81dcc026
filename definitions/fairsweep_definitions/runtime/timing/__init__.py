"""Timing users' code on its own time, without what a stall of ours or of the machine took."""
