"""Blocks of text and tables, and their form in a terminal, in HTML and in JSON."""
