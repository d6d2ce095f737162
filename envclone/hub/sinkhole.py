import asyncio

from envclone.hub.hits import ArmedRule, Hit
from envclone.hub.link import Link
from envclone.hub.peer import Ending

# A caller that gave up looks like one that half-closed and still waits. Keeping them all would use up our descriptors.
ABANDONED_AFTER_SECONDS = 2.0


class Sinkhole:
    """Takes a link over from its relay, and discards everything until the rule is lifted."""

    def __init__(self, link: Link, hit: Hit) -> None:
        self._link = link
        self._hit = hit
        self._displaced = link.relay
        if link.caller.has_ended:
            self._reset_soon()

    def from_caller(self, data: bytes) -> None:
        self._hit.land()

    def from_callee(self, data: bytes) -> None:
        self._hit.land()

    def caller_ended(self, ending: Ending) -> None:
        if not self._hit.landed:
            self._link.hand_to(self._displaced)
            self._displaced.caller_ended(ending)
        elif ending is Ending.RESET:
            self._link.reset()
        else:
            self._reset_soon()

    def callee_ended(self, ending: Ending) -> None:
        self._hit.land()

    def rule_added(self, rule: ArmedRule) -> None:
        """Nothing passes here, so another fault has nothing to affect."""

    def rule_removed(self, rule: ArmedRule) -> None:
        if rule is self._hit.rule:
            if self._hit.landed:
                self._link.reset()  # To go on after a gap would corrupt the stream.
                return
            self._link.hand_to(self._displaced)
        if not self._hit.landed:
            self._displaced.rule_removed(rule)

    def _reset_soon(self) -> None:
        asyncio.get_running_loop().call_later(ABANDONED_AFTER_SECONDS, self._link.reset)


def swallow(link: Link, hit: Hit) -> None:
    link.hand_to(Sinkhole(link, hit))
