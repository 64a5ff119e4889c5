"""Python functions and micro-benchmarks."""
