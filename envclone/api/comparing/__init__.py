"""Trying candidate changes on one experiment, and naming the best."""

from envclone.api.comparing.comparison import compare

__all__ = ["compare"]
