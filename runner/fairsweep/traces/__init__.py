"""Turning OpenTelemetry traces of live traffic into cases and recorded answers."""
