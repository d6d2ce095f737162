"""The dependency graph, and the plan of a clone that follows from it."""
