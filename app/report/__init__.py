"""Comparisons and solutions as text, JSON, figures and a page."""
