"""The checks that fairsweep ships."""
