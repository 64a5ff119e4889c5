"""One profile or run against another: measure each, pool each side, judge, then explain."""
