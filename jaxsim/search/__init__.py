"""Search for any environment."""
