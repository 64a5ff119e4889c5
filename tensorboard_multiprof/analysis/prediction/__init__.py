"""What a step really waits on, and how long it would take after a change."""
