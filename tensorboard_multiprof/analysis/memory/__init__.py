"""Memory over time, at its peak, per operator and per allocation. Devices are never added up."""
