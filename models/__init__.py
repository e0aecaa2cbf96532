"""PyMC twins, one family a file, and the means to run them. Nothing here knows the closed forms."""
