"""The bytes of a file, unpacked and within the limits."""
