"""What is measured: definitions, cases, answers and checks. The public API is `fairsweep`."""

__version__ = "0.3.0"
