"""SQL on DuckDB, in a process that can reach nothing but the tables that it is given."""
