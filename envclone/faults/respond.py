from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Answer, Exchange, Moment
from envclone.faults.settings import AnyStatus, JsonText


@dataclass(frozen=True)
class Respond:
    """Answer with `status`, and `json` as the body. The callee never sees the request."""

    status: AnyStatus = 200
    json: JsonText = None

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False

    @property
    def answers_calls(self) -> bool:
        return self.json is not None

    def decide(self, exchange: Exchange, rng: Random) -> Answer | None:
        return Answer(self.status, self.json) if exchange.moment is Moment.SENDING else None
