"""The life cycle of a clone."""
