"""Holding the traffic of a trial against the schemas of its contracts."""
