"""The answer to "does the receiver accept everything that the sender may send?"."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Compatibility:
    """A verdict on two schemas.

    For `incompatible`, `witness` is a message or call that one side allows and the other refuses, as a JSON value.
    There, and only there, `None` stands for JSON `null`. `reasons` say where the two sides part, or why nothing was
    decided. `warnings` are about what works, but may not be meant.
    """

    verdict: Literal["compatible", "incompatible", "unknown"]
    witness: Any = None
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
