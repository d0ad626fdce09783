"""A forge made of the user's own repository and the store."""
