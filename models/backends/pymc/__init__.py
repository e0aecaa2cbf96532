"""From a PyMC model to a flat density, and the optimiser that climbs it."""
