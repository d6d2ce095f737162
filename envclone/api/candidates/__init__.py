"""Changes to a system that are tried against one experiment, and cannot alter it."""

from envclone.api.candidates.naming import UNCHANGED, Candidate, read_candidates
from envclone.api.candidates.outcomes import Dropped, Prepared
from envclone.api.candidates.preparing import Candidates

__all__ = ["UNCHANGED", "Candidate", "Candidates", "Dropped", "Prepared", "read_candidates"]
