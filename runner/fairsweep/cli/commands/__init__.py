"""The commands, in a module for each panel of `fairsweep --help`."""
