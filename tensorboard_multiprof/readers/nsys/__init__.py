"""Nsight Systems: SQLite exports, and the reports of `nsys stats`."""
