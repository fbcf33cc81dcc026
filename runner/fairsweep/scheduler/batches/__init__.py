"""Buying calls in batches: their queue, each batch's life, and storing what it brings."""
