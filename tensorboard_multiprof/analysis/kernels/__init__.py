"""Time per kernel, runtime call and transfer."""
