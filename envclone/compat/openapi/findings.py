"""What a comparison has found so far, and the leg of a call that is being looked at."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from envclone.compat.extract import Extract
from envclone.compat.limits import MOST_REASONS, Undecided
from envclone.compat.openapi.model import Parameter
from envclone.compat.openapi.prover import Prover
from envclone.compat.openapi.schemas import Flow
from envclone.compat.openapi.shortcut import Shortcut
from envclone.compat.references import Node
from envclone.compat.result import Compatibility

CLIENT, SERVER = "the client", "the server"


@dataclass(frozen=True)
class Message:
    """What makes a message the witness. The rest of it is filled in with what its sender must send."""

    values: dict[Parameter, Any] = field(default_factory=dict)
    media_type: str | None = None
    body: tuple[Any, ...] = ()
    """Empty, or the one value, which may be null."""


class Findings:
    def __init__(self) -> None:
        self.breaks: dict[str, None] = {}
        self.doubts: dict[str, None] = {}
        self.warnings: dict[str, None] = {}
        self.make_witness: Callable[[], Any] | None = None

    def result(self) -> Compatibility:
        warnings = tuple(self.warnings)[:MOST_REASONS]
        if self.make_witness:
            return Compatibility("incompatible", self.make_witness(), tuple(self.breaks)[:MOST_REASONS], warnings)
        return Compatibility(
            "unknown" if self.doubts else "compatible", None, tuple(self.doubts)[:MOST_REASONS], warnings
        )


@dataclass(frozen=True)
class End:
    name: str
    """`CLIENT` or `SERVER`."""
    flow: Flow


@dataclass(frozen=True)
class Leg:
    """Messages that go from one end to the other. `subject` starts each sentence about them."""

    sender: End
    receiver: End
    prover: Prover
    findings: Findings
    shortcut: Shortcut
    subject: str = ""
    witness: Callable[[Message], Any] = repr
    seen_places: set[object] = field(default_factory=set)

    def about(self, subject: str) -> "Leg":
        return replace(self, subject=f"{self.subject}, {subject}" if self.subject else subject)

    def sent(self, schema: Node) -> Extract:
        return self.sender.flow.sent(schema)

    def accepted(self, schema: Node) -> Extract:
        return self.receiver.flow.accepted(schema)

    def is_alike(self, sent: Node, accepted: Node) -> bool:
        """Whether the receiver plainly would send all of this itself."""
        return self.shortcut.proves(self.sent(sent), self.receiver.flow.sent(accepted))

    def breaks(self, reason: str, message: Message | None = None) -> None:
        self.findings.breaks[self._sentence(reason)] = None
        self.prover.hurry()
        self.findings.make_witness = self.findings.make_witness or (lambda: self.witness(message or Message()))

    def doubt(self, reason: str) -> None:
        self.findings.doubts[self._sentence(reason)] = None

    def warn(self, reason: str) -> None:
        self.findings.warnings[self._sentence(reason)] = None

    def report(self, result: Compatibility, message: Callable[[Any], Message]) -> None:
        """`message` puts the result's witness in its place."""
        for reason in result.reasons:
            if result.verdict == "incompatible":
                self.breaks(reason, message(result.witness))
            else:
                self.doubt(reason)
        for warning in result.warnings:
            self.warn(warning)

    @contextmanager
    def doubting(self) -> Iterator[None]:
        """What is undecided here does not stop the search for a break elsewhere."""
        try:
            yield
        except Undecided as undecided:
            self.doubt(str(undecided))
        except RecursionError:
            self.doubt("the schemas are nested too deeply to be decided")

    def _sentence(self, reason: str) -> str:
        named = reason.replace("the sender", self.sender.name).replace("the receiver", self.receiver.name)
        return f"{self.subject}: {named}"


def contrast(does: str, at: Node, but: str, there: Node) -> str:
    return f"the sender {does} ({at.place}), but the receiver {but} ({there.place})"
