"""What trials add up to: fingerprints, findings, graduation, and the journal as a file."""
