"""`external:` in a contract: a third party's HTTP service, which a clone reaches or replays."""

import re
from pathlib import PurePath
from typing import TYPE_CHECKING, Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from envclone.hub.network.outside import is_host_name
from envclone.model.fields import as_path, as_text, describe, described, parsed_by
from envclone.model.section import InvalidKeyError, Section

if TYPE_CHECKING:
    from envclone.model.contract import Contract

FIRST_PORT = 80
"""Where containers find it."""
URL_PATH = re.compile(r"[\w.~%!$&'()*+,;=:@/-]*", re.ASCII)


def parse_url(value: object) -> str:
    """No message repeats it, since a wrong one may hold a credential."""
    text = as_text(value)
    if "${" in text:
        raise ValueError("it cannot hold a reference, since policy.allow is checked against it as it is written")
    try:
        url = urlsplit(text)
        has_port = url.port != 0
    except ValueError:
        raise ValueError("its host or port is not valid; a port is a number from 1 to 65535") from None
    if url.scheme not in ("https", "http"):
        raise ValueError("it must start with https:// or http://, as in https://api.example.com/v1")
    if "@" in url.netloc or "?" in text or "#" in text:
        raise ValueError("it cannot hold a login, a query or a fragment; consumers send their own credentials")
    if not has_port or not is_host_name(url.hostname or ""):
        raise ValueError("its host must be a name in ASCII or an IPv4 address, and its port from 1 to 65535")
    if not URL_PATH.fullmatch(url.path):
        raise ValueError("its path has a character that must be escaped, as a space is with %20")
    return url.geturl()


def parse_recording(value: object) -> str:
    path = PurePath(text := as_path(value))
    if path.suffix.lower() != ".har" or path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{describe(text)} is not a .har file inside the project, such as recordings/api.har")
    return text


class External(Section):
    url: Annotated[str, *parsed_by(parse_url, {"type": "string", "pattern": "^https?://"})] = Field(
        description="Where it is. policy.allow must name the host, unless it is replayed."
    )
    record: Annotated[str, *parsed_by(parse_recording, {"type": "string"})] | None = described(
        "A HAR file to write its exchanges to, without credentials."
    )
    replay: Annotated[str, *parsed_by(as_path, {"type": "string"})] | None = described(
        "A HAR file that answers in its place. No connection is made."
    )
    intercept: bool = described("Also catch clients that have its HTTPS address hard-coded.", False)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.record and self.replay is not None:
            raise InvalidKeyError("replay", "it cannot go with 'record': record first, then change that key to replay")
        url = urlsplit(self.url)
        if self.intercept and url.scheme != "https":
            raise InvalidKeyError("intercept", "it is for an https:// address")
        if self.intercept and (url.hostname or "").replace(".", "").isdigit():
            raise InvalidKeyError("intercept", "it needs a host's name, and the url has an IP address")
        return self

    @property
    def mode(self) -> Literal["live", "record", "replay"]:
        """With `replay` a file stands in for it. Otherwise the real one answers."""
        return "replay" if self.replay is not None else "record" if self.record else "live"


def misfit(contract: "Contract") -> InvalidKeyError | None:
    """What a contract with `external` says that a third party cannot have."""
    if contract.run or contract.stack:
        return InvalidKeyError("external", "it stands in place of `run` or `stack`, so a service cannot have both")
    for name, product in contract.provides.items():
        strays = sorted(product.model_fields_set & {"aws", "port", "ready", "env"})
        if strays or product.protocol not in (None, "http"):
            what = f"`{strays[0]}`" if strays else f"`protocol: {product.protocol}`"
            choices = "its products take `protocol: http`, `schema` or `value`"
            return InvalidKeyError("provides", f"{name!r} has {what}, which is not for an `external`; {choices}")
    if "api" in contract.provides and all(product.value is not None for product in contract.provides.values()):
        return InvalidKeyError("provides", "'api' is the address of an `external`; give the value another name")
    return None
