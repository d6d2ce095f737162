import json
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import ClassVar

from envclone.faults.edge import Exchange, Moment, Rewrite
from envclone.faults.places import Place
from envclone.faults.settings import JsonPlace, MessageSide, Mutation, Operand, OptionalPlace, Units

CANARY = "${canary}"
WANTED = {
    "add": "a number, or text to append",
    "scale": "a number",
    "noise": "a standard deviation of 0 or more",
    "swap": "a list of two or more different values, such as [yes, no], or another path",
    "truncate": "how many characters or elements to keep",
}


@dataclass(frozen=True)
class Mutate:
    """Change the values at `path` in the JSON of a reply, or with `side: request` of a request."""

    path: JsonPlace
    op: Mutation = "set"
    value: Operand = None
    side: MessageSide = "reply"
    of: Units = None
    canary: OptionalPlace = None

    needs_http: ClassVar[bool] = True
    needs_names: ClassVar[bool] = False
    lingers: ClassVar[bool] = False
    why_unfired: ClassVar[str] = "no message that it matches had anything at `path` for `op` to change"
    why_missed: ClassVar[str] = (
        "the hub could not read them (not JSON, over 16 MiB, TLS, HTTP/2, or compressed with neither gzip nor deflate) "
        "or they had no place for `canary`; narrow the fault with `match`"
    )
    why_not_grpc: ClassVar[str] = "mutate changes only JSON: the hub does not know gRPC's messages"

    @property
    def plants_canaries(self) -> bool:
        return self.canary is not None or (isinstance(self.value, str) and CANARY in self.value)

    @property
    def tells_tools_apart(self) -> bool:
        return self.op == "freeze"

    def decide(self, exchange: Exchange, rng: Random) -> Rewrite | None:
        if not exchange.is_in_use or (self.side == "request" and exchange.moment is not Moment.SENDING):
            return None
        return Rewrite(self.side, self.path, self.op, self.value, self.of, self.canary)

    def flaws(self) -> Iterator[tuple[str, str]]:
        """Settings that do not go together, each with the key to blame."""
        if self.op in ("delete", "freeze") and self.value is not None:
            yield "value", f"op: {self.op} takes no value"
        elif self.op in WANTED and not self._value_suits_op():
            yield "op" if self.value is None else "value", f"op: {self.op} needs as its `value` {WANTED[self.op]}"
        if self.of is not None and (self.op not in ("add", "noise") or isinstance(self.value, str)):
            yield "of", "it is for op: add and op: noise, with a number as the value"
        if self.op == "delete" and not self.path.steps:
            yield "path", "the whole body cannot be deleted; name a key in it"

    def _value_suits_op(self) -> bool:
        if isinstance(self.value, Place):
            return self.op in ("swap", "add")  # For `add` it is text like any other.
        if isinstance(self.value, int | float):
            return self.op in ("add", "scale") or (self.op != "swap" and self.value >= 0)
        value = json.loads(self.value or "null")
        if self.op == "swap":
            return isinstance(value, list) and len({json.dumps(each) for each in value}) == len(value) > 1
        return self.op == "add" and isinstance(value, str)
