"""Compose files into containers, as Docker Compose 5 reads them."""
