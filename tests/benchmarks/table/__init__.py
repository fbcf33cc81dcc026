"""`make bench`: everything that users call, at two sizes, beside its peer or its floor."""
