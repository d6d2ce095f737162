"""Measured edges as the text of an edge profile."""

import json
import re
from collections.abc import Mapping

from envclone.drift.conditions import Measured
from envclone.graph.edge_profiles import Ends
from envclone.model.units import LONGEST

HEADING = (
    "# An edge profile, written by `envclone drift`. Each edge has only its own time and errors, not those beneath it."
)
QUANTILES = {"min": 0, "p25": 0, "p50": 0, "p75": 0, "p90": 0, "p95": 0, "p99": 100, "p99.9": 1000, "max": 0}
"""Each with the number of calls that it takes."""


def profile_text(measured: Mapping[Ends, Measured]) -> str:
    lines = [HEADING, "edges:"]
    for ends, each in measured.items():
        edge, calls = " -> ".join(ends), len(each.seconds)
        key = edge if re.fullmatch(r"\w[\w.-]* -> [\w.-]+", edge) else json.dumps(edge)
        times = ", ".join(f"{name}: {_duration(each.at(name))}" for name, least in QUANTILES.items() if calls >= least)
        lines += [f"  {key}:  # {calls} calls", f"    latency: {{{times}}}"]
        if each.failures and not each.is_plain:
            lines.append(f"    errors: {_rounded(each.errors * 100)}%")
    return "\n".join(lines) + "\n"


def _duration(seconds: float) -> str:
    return f"{_rounded(min(seconds, LONGEST / 2))}s" if seconds >= 1 else f"{_rounded(seconds * 1000)}ms"


def _rounded(number: float) -> str:
    """To three digits, with no exponent."""
    return f"{float(f'{number:.3g}'):f}".rstrip("0").rstrip(".")
