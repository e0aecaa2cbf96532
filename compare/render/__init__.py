"""Results to text, HTML and JSON. Nothing here computes a statistic."""
