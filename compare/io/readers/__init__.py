"""Draws in the files that samplers save."""
