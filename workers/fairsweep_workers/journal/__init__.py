"""The journal: every call is stored, and an answer that starts again is served from it."""
