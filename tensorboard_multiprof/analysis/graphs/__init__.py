"""CUDA graphs: their replays, the gaps between them, and steps that run without them."""
