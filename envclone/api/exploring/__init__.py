"""`explore` and `audit`: a search for the faults that break an experiment."""

from envclone.api.exploring.auditing import audit
from envclone.api.exploring.searching import Options, explore

__all__ = ["Options", "audit", "explore"]
