"""The tools, each with its arguments and its result. Their docstrings are what an agent reads."""
