"""Ways to run a plan's services."""
