"""From a PyMC model to a flat density, and to draws of its prior."""
