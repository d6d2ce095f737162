"""Running an experiment in a clone, and judging it."""
