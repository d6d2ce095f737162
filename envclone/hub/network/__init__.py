"""The hub as the middle of a container network: names, addresses, and ports that nobody declared."""
