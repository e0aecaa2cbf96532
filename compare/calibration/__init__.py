"""Simulation-based calibration. The command line shows these defaults without importing PyMC."""

# Ranks need few draws and many fits. Chains that disagree would show in the ranks themselves.
DRAWS, CHAINS = 400, 1
TIMEOUT = 600.0  # seconds for one simulation's sampling
