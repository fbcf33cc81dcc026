"""Finding a type of check by its key, and building a definition's checks from them."""
