"""Tests and intervals, as pure functions over plain values."""
