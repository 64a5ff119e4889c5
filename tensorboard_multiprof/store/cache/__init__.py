"""The cache of columns and results."""
