from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import DropReply, Exchange, Moment


@dataclass(frozen=True)
class LoseReply:
    """Let the callee do the work, then reset the caller, which cannot tell that it was done."""

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    def decide(self, exchange: Exchange, rng: Random) -> DropReply | None:
        return DropReply() if exchange.moment is Moment.SENDING else None
