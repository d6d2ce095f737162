"""What changes in a message between a caller, who may know only the hub's address, and the third party. No I/O."""

import re
from dataclasses import replace

from envclone.clones.external.messages import (
    OF_FRAMING,
    READABLE_CODINGS,
    Headers,
    Request,
    end_to_end,
    header,
    without,
)
from envclone.graph.external_plan import Origin

HOLD_ADDRESSES = ("location", "content-location", "link", "operation-location")
ADDRESS = re.compile(r"(?:^|(?<=<))(https?:)?//([^/?#>\s]+)", re.I)
COOKIE_LIMITS = re.compile(r";\s*(?:secure|domain=[^;]*)\s*(?=;|$)", re.I)
TO_WEBSOCKET = (("Connection", "Upgrade"), ("Upgrade", "websocket"))


def for_upstream(request: Request, origin: Origin, *, is_recorded: bool) -> Request:
    headers = without(end_to_end(request.headers), "host", "expect", *OF_FRAMING)
    if is_recorded and (offered := header(headers, "accept-encoding")):
        # What cannot be unpacked cannot be scrubbed.
        readable = [each.strip() for each in offered.split(",") if each.split(";")[0].strip() in READABLE_CODINGS]
        headers = (*without(headers, "accept-encoding"), ("Accept-Encoding", ", ".join(readable) or "identity"))
    if request.headers != without(request.headers, *OF_FRAMING):
        headers += (("Content-Length", str(len(request.body))),)
    if header(request.headers, "upgrade").lower() == "websocket":
        headers += TO_WEBSOCKET
    return replace(request, headers=(("Host", origin.authority), *headers))


def for_caller(headers: Headers, origin: Origin, request: Request, *, is_intercepted: bool) -> Headers:
    """Addresses of the third party become the one that the caller used, so that following them stays in the hub."""
    headers, host = without(end_to_end(headers), "alt-svc"), header(request.headers, "host")
    if not host or (is_intercepted and _is_at(origin, f"{origin.scheme}://{host}")):
        return headers

    def address(found: re.Match[str]) -> str:
        scheme = found[1] or f"{origin.scheme}:"
        # A server behind a proxy often calls itself http.
        is_own = _is_at(origin, f"{scheme}//{found[2]}") or found[2].lower() == origin.authority
        return f"http://{host}" if is_own and (scheme.lower() == "http:" or origin.scheme == "https") else found[0]

    def rewritten(name: str, value: str) -> str:
        if name == "set-cookie":
            return COOKIE_LIMITS.sub("", value)  # The caller would never send it back to a plain address of the hub.
        return ADDRESS.sub(address, value) if name in HOLD_ADDRESSES else value

    return tuple((name, rewritten(name.lower(), value)) for name, value in headers)


def _is_at(origin: Origin, url: str) -> bool:
    try:
        return Origin.of(url) == origin
    except ValueError:
        return False
