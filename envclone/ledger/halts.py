"""What `envclone halt` leaves in the state folder. They are plain files, so that they work without the ledger.

A halt first writes the hold, if any, then the mark, and then looks for clones. A trial first reads the mark, then the
hold, and its keeper reads the mark again once it is in the ledger. So one of the two always sees the other.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from envclone.ledger.home import Home
from envclone.ledger.room import with_reserve
from envclone.ledger.user import current_user
from envclone.model.errors import CloneError, EnvcloneError, PolicyError, Problem

MOST_BYTES = 200


class HaltedError(EnvcloneError):
    """`envclone halt` came before the trial had begun."""

    code = "halted"
    exit_code = 3


@dataclass(frozen=True)
class HaltWatch:
    """Tells whether there has been a halt since it was made."""

    home: Home
    mark: str | None

    @classmethod
    def from_now(cls, home: Home) -> "HaltWatch":
        return cls(home, _read(_mark_file(home)))

    def halt(self) -> str | None:
        """As in "halted by USER at 2026-01-02 10:00:00 UTC"."""
        if (mark := _read(_mark_file(self.home))) == self.mark:
            return None
        return f"halted {(mark or '').partition('#')[0]}".strip()

    def check(self) -> None:
        if halt := self.halt():
            raise HaltedError(f"the trial was {halt}")


def mark_halt(home: Home) -> None:
    """Raises OSError."""
    draft = home.path / f"halted.{os.getpid()}"

    def mark() -> None:
        try:
            draft.write_text(f"{_signature()}#{os.urandom(8).hex()}", encoding="utf-8")
            draft.replace(_mark_file(home))
        finally:
            draft.unlink(missing_ok=True)

    with_reserve(home.path, mark)


def hold(home: Home) -> None:
    """An earlier hold keeps its name and time. Raises OSError."""

    def write() -> None:
        # If there is no room even in the reserve, the file stays empty, and still holds.
        _hold_file(home).write_text(_signature(), encoding="utf-8")

    if not os.path.lexists(_hold_file(home)):
        with_reserve(home.path, write)


def release(home: Home) -> bool:
    """False if there was no hold."""
    was_held = holder(home) is not None
    try:
        if was_held:
            _hold_file(home).unlink(missing_ok=True)
    except OSError as error:
        raise CloneError(f"the hold stays, since {_hold_file(home)} cannot be removed: {error.strerror}") from None
    return was_held


def holder(home: Home) -> str | None:
    """Who put on the hold, and when. One that cannot be read still holds."""
    if (signature := _read(path := _hold_file(home))) is None:
        return None
    return signature if signature.startswith("by ") else f"by someone unknown ({path} cannot be read)"


def refuse_if_held(home: Home) -> None:
    if who := holder(home):
        message = f"trials and faults were put on hold {who}; `envclone halt --release` ends that"
        raise PolicyError(Problem("on-hold", message))


def _mark_file(home: Home) -> Path:
    return home.path / "halted"


def _hold_file(home: Home) -> Path:
    return home.path / "hold"


def _signature() -> str:
    return f"by {current_user()[:64]} at {time.strftime('%Y-%m-%d %H:%M:%S UTC', time.gmtime())}"


def _read(path: Path) -> str | None:
    """None only if there is certainly no such file."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", buffering=0) as file:
            text = (file.read(MOST_BYTES) or b"").decode(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return ""
    return "".join(filter(str.isprintable, text))
