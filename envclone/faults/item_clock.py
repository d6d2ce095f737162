"""Which item of a workload an exchange is for. The workload says so in a W3C `traceparent`, which services pass on."""

import re
from zlib import crc32

HEADER = "traceparent"
PHASES = ("warmup", "baseline", "workload", "recovery", "poll")
MARK = "e7c10ce0"
# A service keeps the trace's id and replaces the rest.
OURS = re.compile(rf"\s*[0-9a-f]{{2}}-{MARK}(0[0-4])([0-9a-f]{{8}})[0-9a-f]{{14}}-")


def traceparent(phase: str, index: int, seed: int) -> str:
    """The same in a clone and in its control. Samplers read the end of the id, so that is scattered."""
    place = f"{MARK}{PHASES.index(phase):02x}{index:08x}"
    high, low = crc32(f"{seed}/{place}".encode()), crc32(f"{place}/{seed}".encode())
    return f"00-{place}{high >> 8:06x}{low:08x}-{low:08x}{high | 1:08x}-01"


def pass_of(header: str | bytes | None) -> tuple[str, int] | None:
    """The phase and the index in it, if the header is of a trace that the workload began."""
    found = OURS.match(header.decode("latin-1") if isinstance(header, bytes) else header or "")
    return (PHASES[int(found[1])], int(found[2], 16)) if found else None


class ItemClock:
    """How far the workload proper has come, as one hub has seen it."""

    def __init__(self) -> None:
        self.latest = 0

    def note(self, header: str | bytes | None) -> int | None:
        """Take a request's `traceparent`, and return the item of the workload proper that it names."""
        named = pass_of(header) if header else None
        if named is None or named[0] != "workload":
            return None
        self.latest = max(self.latest, named[1])
        return named[1]
