"""Why a pass, or the whole load, has failed."""

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

LONGEST_SHOWN, LONGEST_QUOTED = 60, 16_000
MOST_BODY_BYTES = 16 << 20

BROKE_OFF = "the reply broke off"
NOT_HTTP = "the reply is not HTTP"
NO_REPLY = "connection closed with no reply"
RESET = "connection reset"
BAD_HEADER = "a header's value holds a control character"
TOO_LARGE = f"the reply is too large to check: over {MOST_BODY_BYTES >> 20} MB"


class Quoted(NamedTuple):
    """Text that may hold a secret. It stays whole until the host, which alone knows the secrets, has redacted it."""

    text: str


class StepError(Exception):
    """The pass has failed, for the reason that its arguments spell."""

    def __init__(self, *parts: str | Quoted) -> None:
        super().__init__()
        self.parts = parts

    def __str__(self) -> str:
        return spelled(self.parts, lambda text: "***")


class StepTimeoutError(StepError):
    pass


class OverloadError(Exception):
    """The sender, and not the system under test, is what could not keep up."""


class UnsendableError(Exception):
    """The sender in the clone could not finish its work, for this reason."""


def quoted(value: object) -> str | Quoted:
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    if isinstance(value, str):
        return Quoted(value) if len(value) <= LONGEST_QUOTED else "a long text"
    return _shortened(json.dumps(value))


def spelled(parts: Iterable[str | Quoted], redact: Callable[[str], str]) -> str:
    return "".join(part if isinstance(part, str) else _shortened(json.dumps(redact(part.text))) for part in parts)


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_SHOWN else f"{text[:LONGEST_SHOWN]}..."
