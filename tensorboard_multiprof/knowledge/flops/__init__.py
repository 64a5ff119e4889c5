"""FLOPs and bytes from shapes, and the most that each device can do."""
