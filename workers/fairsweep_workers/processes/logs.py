"""Logging with structlog, to stderr."""

import logging
import sys

import structlog


def configure_logs(*, as_json: bool = False, verbose: bool = False) -> None:
    """JSON logs show progress events too; for people, only warnings unless `verbose`."""
    console = structlog.dev.ConsoleRenderer(colors=False, repr_native_str=True, pad_event_to=0)
    level = logging.INFO if verbose or as_json else logging.WARNING
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso" if as_json else "%H:%M:%S"),
            structlog.processors.JSONRenderer() if as_json else console,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        # Looked up for each line, since a progress bar swaps sys.stderr while it is shown.
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
