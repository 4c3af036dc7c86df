"""Frozen data that every other layer shares. Importing it does not import NumPy."""
