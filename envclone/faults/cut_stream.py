from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import EndStream, Exchange
from envclone.faults.settings import Count, StreamEnding


@dataclass(frozen=True)
class CutStream:
    """End a streamed reply after `events`, and any other halfway. `ending` is abort, silent or error."""

    events: Count = 1
    ending: StreamEnding = "abort"

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    why_unfired: ClassVar[str] = "no reply that it matches had more than `events`"

    @property
    def answers_calls(self) -> bool:
        return self.ending == "error"

    def decide(self, exchange: Exchange, rng: Random) -> EndStream | None:
        return EndStream(self.events, self.ending) if exchange.is_in_use else None
