"""What the hub remembers of the traffic that it relays. It judges none of it."""
