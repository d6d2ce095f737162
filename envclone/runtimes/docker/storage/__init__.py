"""What containers mount, made the clone's own."""
