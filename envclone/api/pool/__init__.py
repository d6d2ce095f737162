"""Many trials, quickly: each of a few worker processes keeps one clone, and renews it between trials."""

from envclone.api.pool.means import affordable
from envclone.api.pool.scheduling import Pool

__all__ = ["Pool", "affordable"]
