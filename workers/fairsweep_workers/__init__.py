"""Doing one task: arms, the gateway, the judge and the worker. The public API is `fairsweep`."""
