"""Serving runs from a broker: the Celery app and the worker processes."""
