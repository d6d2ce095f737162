"""The answer to "does the receiver accept everything that the sender may send?"."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Compatibility:
    """A verdict on two schemas.

    For `incompatible`, `witness` is a message that the sender allows and the receiver refuses. There, and only
    there, `None` stands for JSON `null`. `reasons` say where the two sides part, or why nothing was decided.
    """

    verdict: Literal["compatible", "incompatible", "unknown"]
    witness: Any = None
    reasons: tuple[str, ...] = ()
