"""Tuning the garbage collector, in the processes that are fairsweep's own."""

import atexit
import gc


def collect_less_often() -> None:
    """At the default of 700 it walks every task in flight many times in each one's life."""
    gc.set_threshold(50_000, 10, 10)
    # Nor is a last pass over every module worth a tenth of a short command's time.
    atexit.register(gc.freeze)
