"""How events relate: nesting, launches, steps, phases and gaps."""
