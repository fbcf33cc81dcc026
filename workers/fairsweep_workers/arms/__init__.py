"""Getting a paid arm's answer, in the way that its kind asks for."""
