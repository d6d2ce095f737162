"""A connection to an engine that can run clones."""

import re
import ssl
from collections.abc import Iterator
from functools import partial
from http.client import HTTPException
from typing import Any

from docker.errors import APIError, DockerException
from docker.utils import version_lt
from urllib3.exceptions import HTTPError

from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import Owner
from envclone.runtimes.docker.client import Client
from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.transport import SshDialer, dial_socket

ENGINE_ERRORS: tuple[type[Exception], ...] = (DockerException, OSError, HTTPError, HTTPException)
OLDEST_API = "1.41"
# Later versions drop fields from their answers, and newer engines still speak this one.
NEWEST_API = "1.47"
GREETING_SECONDS = 40


class Engine:
    def __init__(self, endpoint: Endpoint, creator: Owner | None = None) -> None:
        """The process that makes a clone's things gives `creator`, so that `sweep` knows what it left under way."""
        self.endpoint = endpoint
        ssh = SshDialer(endpoint.host) if endpoint.host.startswith("ssh://") else None
        dial = partial(dial_socket, endpoint.host.removeprefix("unix://")) if endpoint.is_local else ssh
        pending = creator.pending if creator else None
        if pending:
            pending.mkdir(parents=True, exist_ok=True)
        self.api = Client(endpoint, dial, pending)
        try:
            about = self.api.call("GET", "/version", timeout=GREETING_SECONDS).json()
        except ENGINE_ERRORS as error:
            raise CloneError(_unreachable(endpoint, error, ssh)) from None
        self.api.speak(_common_version(endpoint, about))
        self.platform = f"linux/{about.get('Arch')}"
        self.is_rootless = "rootlesskit" in _parts(about)
        self.newest_api = str(about["ApiVersion"])
        self.oldest_api = str(about.get("MinAPIVersion") or OLDEST_API)


def explain(error: Exception) -> str:
    """The engine's own words, or the system's."""
    if isinstance(error, APIError):
        words = error.explanation or (error.response.reason if error.response is not None else error)
        return " ".join(str(words).split())
    cause = list(_causes(error))[-1]
    if isinstance(cause, TimeoutError):
        return "the engine did not answer in time"
    if isinstance(cause, HTTPException | ConnectionResetError | BrokenPipeError):
        return "the engine closed the connection"
    return getattr(cause, "strerror", None) or str(cause)


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error and those that it wraps. requests and urllib3 keep them among their arguments."""
    yield error
    for inner in (*error.args, getattr(error, "reason", None), error.__cause__):
        if isinstance(inner, BaseException):
            yield from _causes(inner)
            return


def _unreachable(endpoint: Endpoint, error: Exception, ssh: SshDialer | None) -> str:
    cause = list(_causes(error))[-1]
    if ssh and isinstance(cause, FileNotFoundError):
        return f"the Docker engine at {endpoint} is reached with ssh, which is not installed; install it"
    if ssh:
        reason, remedy = ssh.complaint() or explain(error), "ssh must log in without a prompt, and find docker there"
    elif isinstance(cause, FileNotFoundError) and endpoint.is_local:
        return f"there is no Docker engine at {endpoint}; install or start Docker, or name an engine in DOCKER_HOST"
    elif isinstance(cause, ConnectionRefusedError):
        return f"the Docker engine at {endpoint} is not running; start it, or name another in DOCKER_HOST"
    elif isinstance(cause, PermissionError) and endpoint.is_local:
        return (
            f"you may not use the Docker engine at {endpoint}; join the group that owns that socket "
            "(`sudo usermod -aG docker $USER`) and log in again, or use rootless Docker"
        )
    elif isinstance(cause, ssl.SSLError) or "HTTPS" in explain(error):
        reason, remedy = explain(error), "check DOCKER_TLS_VERIFY and DOCKER_CERT_PATH, or the context's certificates"
    elif isinstance(cause, ValueError):
        reason, remedy = "what answers there is not an engine", "check the address"
    else:
        reason, remedy = explain(error), "see whether `docker version` works"
    return f"cannot use the Docker engine at {endpoint}: {reason.rstrip('.')}; {remedy}"


def _parts(about: Any) -> list[str]:
    return [part.get("Name") for part in about.get("Components") or ()]


def _common_version(endpoint: Endpoint, about: Any) -> str:
    newest = str(about.get("ApiVersion")) if isinstance(about, dict) else ""
    if not re.fullmatch(r"\d+\.\d+", newest):
        raise CloneError(f"what answers at {endpoint} is not a Docker engine; check the address")
    if about.get("Os") == "windows":
        raise CloneError(f"the Docker engine at {endpoint} runs Windows containers; switch it to Linux containers")
    if "Podman Engine" in _parts(about):
        # It drops the option that keeps the host off a network, so a clone would be called sealed and not be.
        raise CloneError(
            f"what answers at {endpoint} is Podman, which cannot seal a clone's networks; use a Docker engine"
        )
    if version_lt(newest, OLDEST_API):
        raise CloneError(
            f"the Docker engine at {endpoint} is version {about.get('Version')} (API {newest}); "
            f"upgrade it to 20.10 (API {OLDEST_API}) or later"
        )
    if version_lt(newest, NEWEST_API):
        return newest
    oldest = str(about.get("MinAPIVersion") or OLDEST_API)
    return oldest if version_lt(NEWEST_API, oldest) else NEWEST_API
