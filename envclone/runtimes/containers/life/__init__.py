"""A container from its start to its end: its output, its exits, and whether it is ready."""
