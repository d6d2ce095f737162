from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Exchange, Moment
from envclone.faults.settings import HttpStatus


@dataclass(frozen=True)
class Error:
    """Answer with `status`. The callee never sees the request."""

    status: HttpStatus = 503

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    def decide(self, exchange: Exchange, rng: Random) -> Answer | None:
        return Answer(self.status) if exchange.moment is Moment.SENDING else None
