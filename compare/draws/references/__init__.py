"""What draws are held against: an exact law, a derived posterior, or a model alone."""
