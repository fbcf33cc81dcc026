"""The figures of a run: scores, pairs, slices and costs."""
