"""What ages as tools and hardware change: what names mean, FLOP rules and devices' peaks."""
