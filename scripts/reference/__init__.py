"""The product's surface, read from the code: for docs/reference, and for the listing that tests/surface pins."""
