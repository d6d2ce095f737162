"""How a reason names a place in a message."""

import json
from collections.abc import Iterable


def json_path(steps: Iterable[str | int]) -> str:
    """Write `("lines", 0, "unit price")` as `$.lines[0]["unit price"]`."""
    return "$" + "".join(
        f".{step}" if isinstance(step, str) and step.isidentifier() else f"[{json.dumps(step, ensure_ascii=False)}]"
        for step in steps
    )
