"""What is planted in torch-pipeline. Tests read it here, without importing torch."""

MICRO_BATCHES = 4
SECONDS = (0.02, 0.04)
"""For each stage, what a micro-batch takes forward, and again backward."""
