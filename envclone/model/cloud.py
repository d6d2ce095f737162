"""Which AWS emulator a project asks for."""

import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from envclone.model.fields import as_text, describe
from envclone.model.suggest import suggest

DEFAULT_IMAGE = "localstack/localstack:4.14.0"
"""The last release that needs no token."""
WORDS = ("embedded", "localstack")
KEYS = ("service", "image")
REAL_AWS = re.compile(r"(.+\.)?(amazonaws\.(com|com\.cn|eu)|amazon\.com|aws|amazonwebservices\.com\.cn)\.?")
CLOUD_SCHEMA = {
    "anyOf": [
        {"enum": list(WORDS)},
        {"type": "string", "pattern": "^http://"},
        {
            "type": "object",
            "properties": {key: {"type": "string"} for key in KEYS},
            "additionalProperties": False,
            "minProperties": 1,
            "maxProperties": 1,
        },
    ]
}


@dataclass(frozen=True)
class CloudChoice:
    kind: Literal["embedded", "container", "shared", "service"]
    which: str = ""
    """The container's image, the shared one's URL, or the Compose service's name."""


def parse_cloud(value: object) -> CloudChoice:
    if isinstance(value, dict):
        if unknown := [str(key) for key in value if key not in KEYS]:
            raise ValueError(f"there is no key {unknown[0]!r}; {suggest(unknown[0], KEYS)}")
        if len(value) != 1 or not (which := as_text(next(iter(value.values())))).strip():
            raise ValueError("write either {service: NAME} or {image: NAME}")
        return CloudChoice("service" if "service" in value else "container", which)
    text = as_text(value).strip()
    if text in WORDS:
        return CloudChoice("embedded") if text == "embedded" else CloudChoice("container", DEFAULT_IMAGE)
    if "://" in text or "@" in text:
        return CloudChoice("shared", _as_url(text))
    choices = (*WORDS, "http://HOST:PORT", "{service: NAME}", "{image: NAME}")
    raise ValueError(f"{describe(text)} is not a cloud; {suggest(text, choices)}")


def _as_url(text: str) -> str:
    """Only the host is ever quoted, since the rest may hold a password."""
    form = "write the URL as http://HOST:PORT, with no user, path or query"
    try:
        url = urlsplit(text)
        host, port = url.hostname or "", url.port
    except ValueError:
        raise ValueError(form) from None
    if REAL_AWS.fullmatch(host):
        raise ValueError(f"{host} is the real AWS, which a clone never uses; name a LocalStack")
    if url.scheme == "https":
        raise ValueError("a shared LocalStack is reached over http://, which it serves on the same port")
    is_plain = re.fullmatch(r"[\w.:-]+", host, re.ASCII) and "@" not in url.netloc and port != 0
    if url.scheme != "http" or not is_plain or url.path.strip("/") or url.query or url.fragment:
        raise ValueError(form)
    return f"http://{url.netloc.lower()}"
