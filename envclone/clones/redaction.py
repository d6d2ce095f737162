"""Keeping secrets out of logs, messages and the journal."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import quote

from envclone.graph.plan import Plan
from envclone.model.container import Payload

MASK = "***"
SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASS|PWD|CREDENTIAL|AUTH", re.I)
SURE_NAME = re.compile("(PASSWORD|PASSWD|PASS|PWD|SECRET|TOKEN|_KEY)$", re.I)
NAMES_SOMETHING = re.compile("(USER|USERNAME|_DB|DATABASE|_NAME)$", re.I)
IS_FLAG = re.compile(r"true|false|none|/run/secrets/.*", re.I)
INLINE_PASSWORD = re.compile(r"""(?:(?:password|pwd)=|--(?:requirepass|masterauth|password) )["']?([^;&\s"']+)""", re.I)
URL_TOKEN = re.compile(r"://([^/:@\s]{16,})@")
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
SHORTEST_SECRET = 4
SHORTEST_UNNAMED_SECRET = 8
LONGEST_SECRET_FILE = 64 << 10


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


def compose_secrets(plan: Plan) -> list[str]:
    """A password that is also a service's or a user's name, as `postgres` often is, is left readable."""
    containers = [service.container for service in plan.services if service.container]
    groups = [plan.compose_variables, *(container.build.args for container in containers if container.build)]
    groups += [{name: value for name, value in each.environment.items() if value} for each in containers]
    texts = [*(value for group in groups for value in group.values()), *(" ".join(c.command or ()) for c in containers)]
    secrets = [value for group in groups for name, value in group.items() if SURE_NAME.search(name)]
    secrets += [secret for group in groups for secret in named_secrets(group)]
    secrets += [
        secret
        for text in texts
        for pattern in (URL_PASSWORD, URL_TOKEN, INLINE_PASSWORD)
        for secret in pattern.findall(text)
    ]
    secrets += [_content(payload) for each in containers for payload in each.payloads if payload.is_secret]
    plain = {value for group in groups for name, value in group.items() if NAMES_SOMETHING.search(name)}
    plain |= {word for container in containers for word in re.split("[/:]", container.image or "")}
    plain |= {service.name for service in plan.services}
    return [secret for secret in secrets if secret not in plain and not IS_FLAG.fullmatch(secret)]


def _content(payload: Payload) -> str:
    with suppress(OSError):
        if payload.file and payload.file.is_file() and payload.file.stat().st_size < LONGEST_SECRET_FILE:
            return payload.file.read_text(errors="replace")
    return payload.text or ""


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
