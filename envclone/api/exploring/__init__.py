"""`explore` and `audit`: a search for the faults that break an experiment."""

from envclone.api.exploring.auditing import audit
from envclone.api.exploring.searching import explore

__all__ = ["audit", "explore"]
