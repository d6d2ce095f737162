"""AsyncAPI 2 and 3: the messages on each channel, in each direction."""
