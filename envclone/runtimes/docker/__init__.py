"""Services as containers, on a Docker engine."""
