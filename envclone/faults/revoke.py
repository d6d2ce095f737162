from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Cause, Exchange, Moment
from envclone.faults.settings import DenialStatus


@dataclass(frozen=True)
class Revoke:
    """Deny every call, as if the caller had lost its permission (`status` 403) or its credentials (401)."""

    status: DenialStatus = 403

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    colour: ClassVar[str] = "red"

    def decide(self, exchange: Exchange, rng: Random) -> Answer | None:
        return Answer(self.status, cause=Cause.DENIED) if exchange.moment is Moment.SENDING else None
