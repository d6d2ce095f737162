"""Finding values that are known to be secret, however they are spelled."""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import quote, quote_plus

from envclone.clones.redaction import MASK, SHORTEST_SECRET

MOST_LEARNED = 100
# Only such a value is also looked for elsewhere. A word like `password` would be found in innocent places.
IS_DISTINCTIVE = re.compile(r"(?=.*[0-9_-])[!-~]{8,4096}|[!-~]{16,4096}")


class Secrets:
    """The clone's own, and the latest credentials seen, since a server may repeat one under any name."""

    def __init__(self) -> None:
        self.changes = 0
        self._known: dict[str, set[str]] = {}
        self._learned: dict[str, set[str]] = {}
        self._spellings: list[str] = []
        self._sorted_at = 0

    def know(self, secrets: Iterable[str]) -> None:
        for line in {line.strip() for secret in secrets for line in secret.splitlines()} - self._known.keys():
            if len(line) >= SHORTEST_SECRET:
                self._known[line] = _spellings_of(line)
                self.changes += 1

    def learn(self, *credentials: str) -> None:
        for credential in filter(IS_DISTINCTIVE.fullmatch, credentials):
            self.changes += credential not in self._learned
            self._learned[credential] = self._learned.pop(credential, set()) or _spellings_of(credential)
            if len(self._learned) > MOST_LEARNED:
                del self._learned[next(iter(self._learned))]

    def redact(self, text: str) -> str:
        return _without(self.spellings(), text)

    def redact_json(self, value: object) -> object:
        """One search of the whole, since as a rule it has none."""
        text = json.dumps(value)
        present = [spelling for spelling in self.spellings() if json.dumps(spelling)[1:-1] in text]
        return _json_without(present, value) if present else value

    def spellings(self) -> list[str]:
        """The longest first."""
        if self._sorted_at != self.changes:
            every = set[str]().union(*self._known.values(), *self._learned.values())
            self._spellings, self._sorted_at = sorted(every, key=lambda each: (-len(each), each)), self.changes
        return self._spellings


def _spellings_of(secret: str) -> set[str]:
    raw, in_json = secret.encode(errors="replace"), json.dumps(secret)[1:-1]
    spellings = {secret, quote(raw), quote(raw, safe=""), quote_plus(raw), escape(secret)}
    spellings |= {in_json, in_json.replace("/", r"\/")}
    return spellings | (_in_base64(raw) if IS_DISTINCTIVE.fullmatch(secret) else set())


def _in_base64(raw: bytes) -> set[str]:
    """Alone, and inside a longer text. There it has three spellings, and shares its end letters with its neighbours."""
    spellings = set()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        spellings.add(encode(raw).decode().rstrip("="))
        for before, shared in enumerate((0, 2, 3)):
            spellings.add(encode(bytes(before) + raw).decode()[shared : (before + len(raw)) * 4 // 3])
    return spellings


def _without(spellings: Sequence[str], text: str) -> str:
    for spelling in spellings:
        text = text.replace(spelling, MASK)
    return text


def _json_without(spellings: Sequence[str], value: object) -> object:
    if isinstance(value, dict):
        return {_without(spellings, key): _json_without(spellings, part) for key, part in value.items()}
    if isinstance(value, list):
        return [_json_without(spellings, part) for part in value]
    if isinstance(value, str):
        return _without(spellings, value)
    return 0 if type(value) in (int, float) and str(value) in spellings else value
