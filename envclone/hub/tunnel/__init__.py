"""One byte stream between the keeper and a hub in a container, which carries control and connections both ways."""
