"""Changing the JSON of a message, for `Rewrite`. No I/O."""
