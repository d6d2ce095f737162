"""Keeping secrets out of logs, messages and the journal."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

MASK = "***"
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH", re.I)
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
SHORTEST_SECRET = 4
SHORTEST_UNNAMED_SECRET = 8


def likely_secrets(variables: Mapping[str, str]) -> list[str]:
    """Values from the caller's environment are taken to be secret, unless they are plainly a flag or a path."""
    found = [password for value in variables.values() for password in URL_PASSWORD.findall(value)]
    for name, value in variables.items():
        if SECRET_NAME.search(name) or (len(value) >= SHORTEST_UNNAMED_SECRET and not value.startswith("/")):
            found.append(value)
    return found


def named_secrets(environment: Mapping[str, str]) -> list[str]:
    """Commands inherit a whole environment, in which only a name or a password in a URL marks a secret."""
    marked = {
        name: value
        for name, value in environment.items()
        if SECRET_NAME.search(name) and len(value) >= SHORTEST_UNNAMED_SECRET and not os.path.lexists(value)
    }
    return [*marked.values(), *(password for value in environment.values() for password in URL_PASSWORD.findall(value))]


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        # Logs are shown line by line, so each line of a key file must be known on its own.
        lines = {line.strip() for secret in secrets for line in secret.splitlines()}
        forms = {form for line in lines if len(line) >= SHORTEST_SECRET for form in (line, quote(line, safe=""))}
        self._forms = sorted(forms.union(self._forms), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, MASK)
        return text
