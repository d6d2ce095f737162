"""The proxy on every edge. It relays, breaks and counts."""
