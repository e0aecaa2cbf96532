"""`check_model`: the verdict on a PyMC model, from its density alone."""
