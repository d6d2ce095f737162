"""Which engine to use, found as the docker command finds it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from envclone.model.errors import CloneError

SYSTEM_SOCKET = Path("/var/run/docker.sock")
DEFAULT_CONTEXT = "default"


@dataclass(frozen=True)
class Endpoint:
    """The ledger keeps it, so it holds the paths of keys and never a secret."""

    host: str
    """unix://PATH, tcp://HOST:PORT or ssh://USER@HOST."""
    tls: bool = False
    verify: bool = False
    authority: str | None = None
    certificate: str | None = None
    key: str | None = None
    chosen_by: str | None = None
    """The setting that names it, for messages."""

    @property
    def is_local(self) -> bool:
        """Whether the engine sees this machine's files. A port on loopback may well be a tunnel."""
        return self.host.startswith("unix://")

    def __str__(self) -> str:
        return f"{self.host} (from {self.chosen_by})" if self.chosen_by else self.host

    def to_text(self) -> str:
        return json.dumps({name: value for name, value in asdict(self).items() if value})

    @classmethod
    def from_text(cls, text: str) -> "Endpoint":
        return cls(**json.loads(text))


def find_endpoint(environment: Mapping[str, str]) -> Endpoint:
    # The command's manual puts DOCKER_CONTEXT first, but the command itself does not.
    if host := environment.get("DOCKER_HOST"):
        return _from_variables(host, environment)
    context = environment.get("DOCKER_CONTEXT") or user_config(environment).get("currentContext")
    if context and context != DEFAULT_CONTEXT:
        return _from_context(str(context), config_folder(environment) / "contexts")
    return Endpoint(f"unix://{_usual_socket(environment)}")


def config_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("DOCKER_CONFIG") or _home(environment) / ".docker").absolute()


def user_config(environment: Mapping[str, str]) -> dict[str, Any]:
    """The docker command's config.json. Like that command, go on without one that cannot be read."""
    return _read_object(config_folder(environment) / "config.json")


def _home(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or "~").expanduser()


def _read_object(file: Path) -> dict[str, Any]:
    try:
        content = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _usual_socket(environment: Mapping[str, str]) -> Path:
    desktop = _home(environment) / ".docker"
    rootless = [Path(folder, "docker.sock")] if (folder := environment.get("XDG_RUNTIME_DIR")) else []
    for candidate in (SYSTEM_SOCKET, *rootless, desktop / "run/docker.sock", desktop / "desktop/docker.sock"):
        try:
            if candidate.is_socket():
                return candidate
        except OSError:
            continue
    return SYSTEM_SOCKET


def _from_variables(host: str, environment: Mapping[str, str]) -> Endpoint:
    verify = bool(environment.get("DOCKER_TLS_VERIFY"))
    tls = verify or bool(environment.get("DOCKER_TLS"))
    keys = Path(environment.get("DOCKER_CERT_PATH") or config_folder(environment)).absolute()
    return _endpoint(host, "DOCKER_HOST", keys if tls else None, verify)


def _from_context(name: str, contexts: Path) -> Endpoint:
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    try:
        settings = _read_object(contexts / "meta" / digest / "meta.json")["Endpoints"]["docker"]
        host, unverified = str(settings["Host"]), bool(settings.get("SkipTLSVerify"))
    except (KeyError, TypeError):
        known = {str(_read_object(file).get("Name", DEFAULT_CONTEXT)) for file in contexts.glob("meta/*/meta.json")}
        choices = ", ".join(sorted({DEFAULT_CONTEXT, *known} - {name}))
        raise CloneError(
            f"the Docker context {name!r} does not exist; with DOCKER_CONTEXT or `docker context use`, "
            f"choose from: {choices}"
        ) from None
    keys = contexts / "tls" / digest / "docker"
    return _endpoint(
        host, f"the Docker context {name!r}", keys if unverified or keys.is_dir() else None, not unverified
    )


def _endpoint(host: str, chosen_by: str, keys: Path | None, verify: bool) -> Endpoint:
    host = _full_address(host.strip(), chosen_by, 2376 if keys else 2375)
    if keys is None or not host.startswith("tcp://"):
        return Endpoint(host, chosen_by=chosen_by)
    authority, certificate, key = (
        str(keys / name) if (keys / name).exists() else None for name in ("ca.pem", "cert.pem", "key.pem")
    )
    return Endpoint(host, True, verify, authority, certificate, key, chosen_by)


def _full_address(host: str, chosen_by: str, usual_port: int) -> str:
    if host.startswith("unix://"):
        return f"unix://{Path(host.removeprefix('unix://') or SYSTEM_SOCKET).absolute()}"
    wanted = "write unix://PATH, tcp://HOST:PORT or ssh://USER@HOST"
    try:
        parts = urlsplit(host if "://" in host else f"tcp://{host}")
        port = parts.port
    except ValueError:
        raise CloneError(f"{chosen_by} is not the address of an engine; {wanted}") from None
    if parts.password is not None or (parts.username and parts.scheme != "ssh"):
        raise CloneError(f"{chosen_by} holds a password, which Docker does not take; use an ssh key or TLS")
    if parts.scheme == "ssh" and parts.hostname:
        return host
    if parts.scheme == "tcp":
        name = parts.hostname or "localhost"
        return f"tcp://{f'[{name}]' if ':' in name else name}:{port or usual_port}{parts.path.rstrip('/')}"
    raise CloneError(f"{chosen_by} is {host!r}, which is not the address of an engine; {wanted}")
