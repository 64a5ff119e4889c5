"""The first look at a profile: its steps, phases and idle time."""
