"""What the judge is sent, and how its reply is read."""
