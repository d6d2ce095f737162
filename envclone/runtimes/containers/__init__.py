"""What the runtimes of containers share: a replica's life, its place on the networks, and its files."""
