"""Compose's `restart` policy, as the engine carries it out."""

from envclone.model.container import Container
from envclone.runtimes.containers.life.handle import Exit

FIRST_BACK_OFF, LONGEST_BACK_OFF, LASTING_RUN = 0.1, 60.0, 10.0


class Restarts:
    """Of one replica, since it was last started on purpose."""

    def __init__(self, container: Container, *, is_job: bool) -> None:
        self.count = 0
        self._container, self._is_job, self._back_off = container, is_job, FIRST_BACK_OFF / 2

    def follow(self, ending: Exit) -> bool:
        policy, most = self._container.restart, self._container.most_restarts
        if policy == "no" or ending.code is None or (most and self.count >= most):
            return False
        return ending.code != 0 or (policy == "always" and not self._is_job)

    def next_back_off(self, seconds_run: float) -> float:
        """It doubles, and starts again after a run that lasted."""
        self._back_off = FIRST_BACK_OFF if seconds_run >= LASTING_RUN else min(2 * self._back_off, LONGEST_BACK_OFF)
        return self._back_off
