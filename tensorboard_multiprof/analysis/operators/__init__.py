"""Time, FLOPs and bandwidth per operator."""
