"""Git, confined processes and secret scanning."""
