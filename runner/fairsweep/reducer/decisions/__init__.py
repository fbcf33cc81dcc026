"""What the figures decide: controls, gates, findings and the verdict."""
