"""What Python profilers and timers save or print."""
