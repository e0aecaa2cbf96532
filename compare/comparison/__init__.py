"""`compare`: sample a model, and run every check on it."""
