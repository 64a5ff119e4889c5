"""Timing a DataLoader's transforms, also in its workers."""
