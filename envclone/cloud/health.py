"""What an emulator says about itself. Nothing here is signed. The keeper imports this."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

from envclone.cloud.addresses import REGION
from envclone.model.errors import CloneError, InputError, Location, Problem

ANSWER_SECONDS = 60
CONNECT_SECONDS = 5
MOST_BYTES = 1 << 20
# What a proxy in front of it says once it is gone.
NO_UPSTREAM = (502, 503, 504)


class InitScriptError(Exception):
    """A script that LocalStack ran by itself has failed."""


def is_started(url: str) -> bool:
    """Whether it answers, and has run its own ready.d scripts. Raises InitScriptError."""
    try:
        status, body = _ask(url, "GET", "/_localstack/init/ready")
    except (OSError, HTTPException):
        return False
    if status != 200:
        return status < 500  # Other emulators have no such page.
    stage = _as_object(body)
    if failed := [script.get("name") for script in stage.get("scripts", ()) if script.get("state") == "ERROR"]:
        raise InitScriptError(failed[0])
    return bool(stage.get("completed", True))


def services_of_emulator(url: str, account: str, location: Location | None = None) -> dict[str, str]:
    """Each service with its state, once `url` has proved to be an emulator that keeps `account` apart."""

    def refusal(reason: str) -> InputError:
        return InputError(Problem("not-an-emulator", f"cloud: {url} {reason}", location))

    try:
        status, body = _ask(url, "GET", "/_localstack/health")
        services = _as_object(body).get("services")
        if status != 200 or not isinstance(services, dict):
            raise refusal(f"is not LocalStack: /_localstack/health gave status {status} and no list of services")
        if services.get("sts") == "disabled":
            raise refusal("has STS turned off, which shows whether it keeps accounts apart; add sts to its SERVICES")
        headers = {"Authorization": authorization(account, "sts"), "Content-Type": "application/x-www-form-urlencoded"}
        _, body = _ask(url, "POST", "/", "Action=GetCallerIdentity&Version=2011-06-15", headers)
    except (OSError, HTTPException) as error:
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise CloneError(
            Problem(CloneError.code, f"the LocalStack at {url} does not answer ({reason})", location)
        ) from None
    if f"<Account>{account}</Account>".encode() not in body:
        raise refusal("does not give each 12-digit access key an account of its own, so clones cannot share it")
    return services


def session_of(url: str) -> str | None:
    """What changes when LocalStack restarts. It is empty for other emulators, and None if nothing answers."""
    try:
        status, body = _ask(url, "GET", "/_localstack/info")
    except (OSError, HTTPException):
        return None
    return None if status in NO_UPSTREAM else str(_as_object(body).get("session_id", ""))


def authorization(account: str, service: str, region: str = REGION) -> str:
    """It names the account and has no signature, so only an emulator takes it."""
    scope = f"{account}/20200101/{region}/{service}/aws4_request"
    return f"AWS4-HMAC-SHA256 Credential={scope}, SignedHeaders=host, Signature=0"


def _ask(
    url: str, method: str, path: str, body: str | None = None, headers: dict[str, str] | None = None
) -> tuple[int, bytes]:
    """Follows no redirect and uses no proxy."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=CONNECT_SECONDS)) as connection:
        connection.connect()
        connection.sock.settimeout(ANSWER_SECONDS)
        connection.request(method, path, body, headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read(MOST_BYTES)


def _as_object(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}
