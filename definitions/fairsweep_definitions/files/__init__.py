"""Reading files: text, documents and tables. Nothing here knows what a case is."""
