"""Changes to the wording of an input that leave its meaning alone."""
