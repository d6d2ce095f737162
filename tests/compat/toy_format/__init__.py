"""A format for tests: a file lists the words that may be sent."""
