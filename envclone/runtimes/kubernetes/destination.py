"""Where images are to go, and which of them have been taken there."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from envclone.graph.cluster_plan import ClusterPlan


@dataclass(frozen=True)
class Destination:
    settings: ClusterPlan
    cluster_id: str
    project: Path
    home: Path
    scratch: Path
    """A folder that goes with the clone."""

    def mark_of(self, name: str) -> Path:
        """It exists once the image of that name has been pushed or loaded."""
        digest = hashlib.sha256(f"{self.cluster_id} {name}".encode()).hexdigest()[:32]
        return self.home / "builds" / "delivered" / digest
