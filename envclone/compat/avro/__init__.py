"""Avro: whether a reader resolves all that a writer writes."""
