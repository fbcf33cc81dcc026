"""The providers' batch APIs, one module for each, behind `BatchApi`."""
