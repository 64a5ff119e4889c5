"""The ranks of a job together: each is reduced to a small summary, and those are compared."""
