"""Each reads orders and writes reports as lines of JSON, and undoes its work when its input ends."""
