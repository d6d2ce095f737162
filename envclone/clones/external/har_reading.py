"""A HAR file, ours or a browser's, into the exchanges that it holds with one origin."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote, unquote_plus, urlencode, urlsplit

from envclone.clones.external.messages import Headers, Reply, Request, without
from envclone.graph.external_plan import Origin
from envclone.load.text import read_text
from envclone.model.errors import InputError, Location, Problem

MOST_MEGABYTES = 128
MOST_ORIGINS_NAMED = 5
TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
KINDS = {dict: "an object", list: "a list", str: "a string", int: "a whole number"}
T = TypeVar("T")


class Entry(NamedTuple):
    written: dict[str, Any]
    origin: Origin | None
    request: Request
    reply: Reply | None
    """None where a browser got no answer, or did not save it."""


def read_har(path: Path, shown_as: str, origin: Origin) -> list[tuple[Request, Reply]]:
    """Raises InputError."""
    with _log_of(path, shown_as) as log:
        origins = [_origin(entry, f"log.entries[{index}].") for index, entry in enumerate(log["entries"])]
        found = [as_entry(log["entries"][index], index) for index, other in enumerate(origins) if other == origin]
    if origins and not found:
        others = sorted({str(other) for other in origins if other and other.host})[:MOST_ORIGINS_NAMED]
        hint = f"; it has some to {', '.join(others)}" if others else ""
        raise _refusal(shown_as, f"has no request to {origin}{hint}")
    if any("_file" in (entry.written["response"].get("content") or ()) for entry in found):
        raise _refusal(shown_as, "has its bodies in other files; in Playwright, record it with the content `embed`")
    answered = [(entry.request, entry.reply) for entry in found if entry.reply]
    if found and not answered:
        raise _refusal(shown_as, f"has no reply from {origin}; in a browser, save the HAR with its content")
    return answered


def read_entries(path: Path, shown_as: str) -> tuple[str, list[Entry]]:
    """The name of what wrote it, and its entries of every origin. Raises InputError."""
    with _log_of(path, shown_as) as log:
        creator = _part(_part(log, "creator", dict, "log.", {}), "name", str, "log.creator.", "")
        return creator, [as_entry(entry, index) for index, entry in enumerate(log["entries"])]


def as_entry(written: Any, index: int = 0) -> Entry:
    """Raises ValueError."""
    at = f"log.entries[{index}]."
    origin, request = _origin(written, at), _request(written["request"], f"{at}request.")
    reply = _reply(_part(written, "response", dict, at), f"{at}response.", request.method)
    return Entry(written, origin, request, reply)


@contextmanager
def _log_of(path: Path, shown_as: str) -> Iterator[dict[str, Any]]:
    """Whatever is then found wrong in it is told as an InputError."""
    try:
        log = _part(json.loads(read_text(path, shown_as, MOST_MEGABYTES)), "log", dict, "")
        _part(log, "entries", list, "log.")
        yield log
    except json.JSONDecodeError as error:
        raise _refusal(shown_as, f"is not a HAR file: it is not JSON ({error.msg})", error.lineno) from None
    except RecursionError:
        raise _refusal(shown_as, "is not a HAR file: it is nested too deeply") from None
    except ValueError as error:
        raise _refusal(shown_as, f"is not a HAR file: {error}") from None


def _refusal(shown_as: str, message: str, line: int = 0) -> InputError:
    return InputError(Problem("invalid-har", message, Location(shown_as, line)))


def _part(parent: Any, key: str, kind: type[T], at: str, default: T | None = None) -> T:
    value = parent.get(key) if isinstance(parent, dict) else None
    if value is None and default is not None:
        return default
    if type(value) is not kind:
        raise ValueError(f"{at}{key} must be {KINDS[kind]}")
    return value


def _origin(entry: Any, at: str) -> Origin | None:
    url = _part(_part(entry, "request", dict, at), "url", str, f"{at}request.")
    try:
        return Origin.of(url)
    except ValueError:
        return None


def _request(request: dict[str, Any], at: str) -> Request:
    url, sent = urlsplit(request["url"]), _part(request, "postData", dict, at, {})
    target = quote((url.path or "/") + (f"?{url.query}" if url.query else ""), safe="%/?:@!$&'()*+,;=[]")
    body = _body(sent, "_encoding", f"{at}postData.")
    if not body and (fields := _part(sent, "params", list, f"{at}postData.", [])):
        pairs = _pairs(fields, f"{at}postData.params")
        body = urlencode([(unquote_plus(name), unquote_plus(value)) for name, value in pairs]).encode()
    method = _part(request, "method", str, at).upper()
    return Request(method, target, _headers(request, sent, at), body)


def _reply(response: dict[str, Any], at: str, method: str) -> Reply | None:
    status, content = _part(response, "status", int, at), _part(response, "content", dict, at, {})
    if status > 999:
        raise ValueError(f"{at}status is {status}, which is no HTTP status")
    body = _body(content, "encoding", f"{at}content.")
    is_unsaved = "text" not in content and content.get("size") not in (None, 0, -1)
    if status < 200 or (is_unsaved and method != "HEAD" and not 300 <= status < 400):
        return None
    reason = re.sub("[^ -~]", "", _part(response, "statusText", str, at, "")).strip()
    reply = Reply(status, _headers(response, content, at), body, reason)
    # A browser notes a 304 with the body from its cache, which the client of a replay does not have.
    return replace(reply, status=200, reason="OK") if status == 304 and body else reply


def _body(holder: dict[str, Any], encoding_key: str, at: str) -> bytes:
    text = _part(holder, "text", str, at, "")
    if (encoding := holder.get(encoding_key)) in (None, ""):
        return text.encode(errors="replace")
    if encoding != "base64":
        raise ValueError(f"{at}{encoding_key} must be base64, or be left out")
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise ValueError(f"{at}text is not base64") from None


def _pairs(pairs: list[Any], at: str) -> list[tuple[str, str]]:
    return [
        (_part(pair, "name", str, f"{at}[{index}]."), _part(pair, "value", str, f"{at}[{index}].", ""))
        for index, pair in enumerate(pairs)
    ]


def _headers(message: dict[str, Any], body: dict[str, Any], at: str) -> Headers:
    """Without HTTP/2's pseudo-headers. Browsers join repeated headers with line breaks, and save bodies unpacked."""
    headers = tuple(
        (name, _as_latin(re.sub(r"[\x00-\x1f\x7f]", " ", line).strip()))
        for name, value in _pairs(_part(message, "headers", list, at, []), f"{at}headers")
        if TOKEN.fullmatch(name)
        for line in value.split("\n")
    )
    kind = body.get("mimeType")
    if (
        isinstance(kind, str)
        and re.fullmatch("[!-~]+/[ -~]*[!-~]", kind)
        and headers == without(headers, "content-type")
    ):
        headers += (("Content-Type", kind),)
    return without(headers, "content-encoding")


def _as_latin(value: str) -> str:
    return value if all(ord(c) < 256 for c in value) else value.encode(errors="replace").decode("latin-1")
