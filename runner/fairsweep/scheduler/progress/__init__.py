"""What the scheduler says of itself while it runs."""
