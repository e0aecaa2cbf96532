"""Is this MCMC answer right? Closed-form posteriors against PyMC, with a calibrated verdict."""
