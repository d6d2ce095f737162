"""Building images, and not building them twice."""
