"""Pulling one image."""

import re
import time
from collections.abc import Mapping
from typing import Any

from envclone.runtimes.containers.image import Image
from envclone.runtimes.containers.references import split_reference
from envclone.runtimes.docker.credentials import Login
from envclone.runtimes.docker.engine import ENGINE_ERRORS, Engine, explain
from envclone.runtimes.docker.images import find_image
from envclone.runtimes.docker.tasks import Tasks, Tell

TELL_EVERY_SECONDS = 0.2
REMEDIES = {
    "reference format|invalid repository|invalid index|cannot contain a scheme|invalid tag": "correct the name",
    "toomanyrequests|rate limit": "wait, or raise the limit with `{login}`",
    "no matching manifest|no match for platform|does not match the specified platform": "set `platform` to one it has",
    "unauthorized|denied|no basic auth|authentication required|forbidden": "check the name, and log in with `{login}`",
    "manifest unknown|not found": "check the name and the tag",
    "no space left": "make room on the engine's disk",
    "x509|certificate|HTTP response to HTTPS": "make the engine trust {registry}",
    "": "see whether the engine can reach {registry}, or bring the image with `docker load`",
}


class PullError(Exception):
    """The message has the cause and the remedy."""


def pull(engine: Engine, name: str, platform: str | None, tasks: Tasks, tell: Tell) -> Image:
    tell(f"pulling {name}")
    repository, version = split_reference(name)
    login, meter = None, _Meter(name, tell)
    try:
        login = Login(repository)
        query = {"fromImage": repository, "tag": version, "platform": platform}
        response = engine.api.call(
            "POST", "/images/create", params=query, headers=login.headers, stream=True, timeout=None
        )
        for event in tasks.events(response):
            if failure := failure_in(event):
                raise PullError(_complaint(name, failure, login))
            meter.note(event)
    except ENGINE_ERRORS as error:
        raise PullError(_complaint(name, explain(error), login)) from None
    if image := find_image(engine, name, platform):
        return image
    raise PullError(_complaint(name, f"it does not match the specified platform, {platform}", login))


def failure_in(event: Mapping[str, Any]) -> str | None:
    return (event.get("errorDetail") or {}).get("message") or event.get("error") or None


def _complaint(name: str, cause: str, login: Login | None) -> str:
    registry = login.registry if login else "the registry"
    remedy = next(remedy for sign, remedy in REMEDIES.items() if re.search(sign, cause, re.IGNORECASE))
    flaw = f" ({login.flaw})" if login and login.flaw and "{login}" in remedy else ""
    command = f"docker login {registry}".removesuffix(" docker.io")
    return f"cannot pull {name}: {cause.strip().rstrip('.')}; {remedy.format(login=command, registry=registry)}{flaw}"


class _Meter:
    def __init__(self, name: str, tell: Tell) -> None:
        self._name, self._tell = name, tell
        self._received: dict[str, int] = {}
        self._sizes: dict[str, int] = {}
        self._next = 0.0

    def note(self, event: Mapping[str, Any]) -> None:
        layer, detail = event.get("id", ""), event.get("progressDetail") or {}
        if event.get("status") == "Downloading":
            self._received[layer] = detail.get("current", 0)
            self._sizes[layer] = max(detail.get("total", 0), self._received[layer])
        elif event.get("status") == "Download complete" and layer in self._sizes:
            self._received[layer] = self._sizes[layer]
        if self._sizes and time.monotonic() >= self._next:
            self._next = time.monotonic() + TELL_EVERY_SECONDS
            received, size = sum(self._received.values()) / 1e6, sum(self._sizes.values()) / 1e6
            self._tell(f"{received:.1f} of {size:.1f} MB of {self._name}")
