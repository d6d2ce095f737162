"""One-time codes that are still unspent. Only their hashes are kept."""

import hashlib
import re
import secrets
from dataclasses import astuple, dataclass

from envclone.ledger.database import transaction
from envclone.ledger.home import Home

LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
GROUPS, GROUP_LENGTH = 3, 4
KEPT_SECONDS = 7 * 86400
"""How long an expired one stays, so that it can be refused as expired."""


@dataclass(frozen=True)
class Approval:
    digest: str
    project: str
    subject: str
    approver: str
    expires: float


class Approvals:
    def __init__(self, home: Home, project: str) -> None:
        self._home, self._project = home, project

    def issue(self, subject: str, approver: str, now: float, seconds: float) -> str:
        """Returns the code."""
        code = "-".join("".join(secrets.choice(LETTERS) for _ in range(GROUP_LENGTH)) for _ in range(GROUPS))
        self._home.create()
        with transaction(self._home.ledger, write=True) as database:
            database.execute("DELETE FROM approvals WHERE expires < ?", (now - KEPT_SECONDS,))
        self.keep(Approval(_digest(code), self._project, subject, approver, now + seconds))
        return code

    def keep(self, approval: Approval) -> None:
        with transaction(self._home.ledger, write=True) as database:
            database.execute("INSERT OR IGNORE INTO approvals VALUES (?, ?, ?, ?, ?)", astuple(approval))

    def find(self, code: str) -> Approval | None:
        if not self._home.ledger.exists():
            return None
        with transaction(self._home.ledger, write=False) as database:
            query = "SELECT * FROM approvals WHERE digest = ? AND project = ?"
            row = database.execute(query, (_digest(code), self._project)).fetchone()
        return Approval(**row) if row else None

    def spend(self, approval: Approval, now: float) -> bool:
        """Of several callers, one gets True."""
        with transaction(self._home.ledger, write=True) as database:
            query = "DELETE FROM approvals WHERE digest = ? AND expires > ?"
            return bool(database.execute(query, (approval.digest, now)).rowcount)


def _digest(code: str) -> str:
    """A code may have been read aloud, so case, dashes and look-alike letters do not matter."""
    plain = re.sub(r"[\s-]", "", code).upper().translate(str.maketrans("OIL", "011"))
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()
