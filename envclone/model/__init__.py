"""Frozen types for what users write, and the errors. No I/O."""
