"""What waits for what in a recording, as a graph that can be replayed with other durations."""
