"""A profile as plain tables, for DataFrames and SQL."""
