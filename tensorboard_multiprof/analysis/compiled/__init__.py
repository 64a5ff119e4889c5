"""Code that a compiler has taken over: its regions, graph breaks and compilations."""
