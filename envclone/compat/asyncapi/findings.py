"""What a comparison has found so far."""

from dataclasses import dataclass, field
from typing import Any

from envclone.compat.limits import MOST_REASONS
from envclone.compat.result import Compatibility


@dataclass
class Findings:
    breaks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    witness: dict[str, Any] = field(default_factory=dict)
    """Of the first break."""

    @property
    def holds(self) -> bool:
        return not self.breaks and not self.doubts

    def add_break(self, reason: str, **witness: Any) -> None:
        self.add(Findings([reason], witness=witness))

    def add(self, other: "Findings", about: str = "", **context: Any) -> None:
        if other.breaks and not self.breaks:
            self.witness = context | other.witness
        for own, others in (self.breaks, other.breaks), (self.doubts, other.doubts), (self.warnings, other.warnings):
            own += [f"{about}: {text}" if about else text for text in others]

    def result(self) -> Compatibility:
        if self.breaks:
            return Compatibility("incompatible", self.witness, _first(self.breaks), _first(self.warnings))
        return Compatibility(
            "unknown" if self.doubts else "compatible", None, _first(self.doubts), _first(self.warnings)
        )


def _first(texts: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))[:MOST_REASONS]
