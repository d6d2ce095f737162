"""What a halt did, for a terminal."""

from collections.abc import Iterator

from envclone.clones.halting import Halt
from envclone.report.inert import printable


def halt_lines(halt: Halt, holder: str | None) -> Iterator[str]:
    lines = [
        *sorted("lifted {kind} on {target} in {clone}".format_map(fault) for fault in halt.lifted),
        *(f"ended the {'trial' if t['id'] else 'trials'} of {t['experiment']} in {t['project']}" for t in halt.trials),
        *("removed {clone}, since {reason}".format_map(clone) for clone in halt.removed),
    ]
    yield from map(printable, lines or ([] if halt.problems else ["No fault was in force, and no trial was running."]))
    if holder:
        yield f"Trials and faults were put on hold {holder}. End that with: envclone halt --release"
