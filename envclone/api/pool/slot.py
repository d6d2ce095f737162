"""One clone that is used again and again, and is as new each time."""

import time

from envclone.clones.commands import end_commands
from envclone.clones.live import LiveClone
from envclone.clones.making import make_clone
from envclone.clones.renewal import can_become
from envclone.graph.plan import Plan
from envclone.ledger.home import Home
from envclone.model.errors import CloneError, InputError

USABLE_SHARE_OF_TTL = 0.1
"""A clone that has waited longer is renewed, so that whoever takes it has nearly all of its time to live."""


class Slot:
    def __init__(self, home: Home, owner: str, name: str | None = None) -> None:
        self._home, self._owner, self._name = home, owner, name
        self._clone: LiveClone | None = None
        self._plan: Plan | None = None
        self._fresh_until, self._is_given_up = 0.0, False

    def prestart(self, plan: Plan) -> LiveClone:
        """Have a clone of `plan` ready that nobody has used."""
        if self._clone and self._plan == plan and self._is_fresh(self._clone):
            return self._clone
        self._fresh_until = 0.0
        if not (self._clone and self._renewed(self._clone, plan)):
            self.empty()
            self._go_on()
            self._clone = make_clone(plan, self._home, self._name, self._go_on, lambda warning: None, owner=self._owner)
        self._plan, self._fresh_until = plan, time.time() + plan.ttl * USABLE_SHARE_OF_TTL
        return self._clone

    def take(self, plan: Plan) -> LiveClone:
        """It is the caller's until the next call."""
        clone = self.prestart(plan)
        self._fresh_until = 0.0
        return clone

    def empty(self) -> None:
        if self._clone:
            self._clone.remove()
        self._clone = self._plan = None

    def give_up(self) -> None:
        """From another thread: a start that is under way fails at its next step."""
        self._is_given_up = True

    def _go_on(self, *progress: object) -> None:
        if self._is_given_up:
            raise CloneError("the pool is closed")

    def _is_fresh(self, clone: LiveClone) -> bool:
        try:
            return time.time() < self._fresh_until and not clone.crashes()
        except CloneError:
            return False

    def _renewed(self, clone: LiveClone, plan: Plan) -> bool:
        """If not, a new clone is tried, so that no plan is blamed for what the one before it did."""
        old = self._plan
        if old is None or not clone.is_alive or old.project != plan.project or not can_become(old, plan):
            return False
        if not end_commands(clone):
            return False
        try:
            clone.renew(plan.state, plan, keep_stateless=True, progress=self._go_on)
        except (CloneError, InputError):
            return False
        return True
