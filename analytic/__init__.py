"""Closed forms, one family a file. NumPy and SciPy only, and nothing from the PyMC twins."""
