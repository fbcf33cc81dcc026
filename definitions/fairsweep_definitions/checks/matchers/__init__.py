"""Finding things in an answer: patterns, schemas, tool calls and sensitive data."""
