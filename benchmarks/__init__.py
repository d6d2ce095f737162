"""Speed and memory, each beside a peer in the same run. `make bench` runs them all."""
