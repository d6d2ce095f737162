"""The faults that stay in force in a running service: limits, its files, its secrets, and commands."""
