"""`check_model`: are these the same model? Decided from densities alone."""
