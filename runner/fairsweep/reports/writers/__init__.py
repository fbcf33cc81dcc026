"""Drawing a report in each format."""
