"""Metering the SDK clients that a Python agent makes for itself."""
