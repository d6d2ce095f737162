"""Taking credentials out of an exchange. A recording and a request that is to match it go through the same steps."""

import base64
import gzip
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote, unquote, unquote_plus

from envclone.clones.external.credential_names import is_credential_field, is_credential_header, is_credential_parameter
from envclone.clones.external.credential_shapes import SHAPED, SHORTEST
from envclone.clones.external.messages import Headers, Reply, Request, UnreadableError, decoded, inflated, without
from envclone.clones.external.secrets import Secrets
from envclone.clones.redaction import MASK

GZIP_START = b"\x1f\x8b\x08"
SHORTEST_COOKIE = 16
MOST_NESTED_ADDRESSES = 3
USERINFO = re.compile(r"(?<=://)[^/@\s\"'<>]{1,1024}@")
PARAMETER = re.compile(r"(?:^|(?<=[?&#;]))([\w.%\[\]-]{1,100})=([^&#\s\"'<>]+)")
MAY_HAVE_NAMES = re.compile('["<=@]')
JSON_LINE = re.compile(r"^(data: ?)?([{\[][^\r\n]*)", re.M)
LOGPROB_FOLLOWS = re.compile(r'"[^{}]{0,500}?"logprob"')
# A name, and then its value: in what is nearly JSON, in XML, and in a multipart form.
NAMED_VALUES = (
    re.compile(r'"([\w.-]{1,100})"\s{0,20}:\s{0,20}"((?:[^"\\\n]|\\.)++)'),
    re.compile(r"<([\w:.-]{1,100})(?: [^<>]{0,200})?(?<!/)>(<!\[CDATA\[[^\]]*+\]\]>|[^<\s][^<]*+)"),
    re.compile(r'; name="([^"\r\n]{1,100})"[^\r\n]{0,500}(?:\r\n[^\r\n]{1,500}){0,9}\r\n\r\n(.+?)(?=\r\n--|\Z)', re.S),
)


class Scrubber:
    def __init__(self) -> None:
        self._secrets = Secrets()

    def know(self, secrets: Iterable[str]) -> None:
        self._secrets.know(secrets)

    def spellings(self) -> list[str]:
        """Of every credential that is looked for by now."""
        return self._secrets.spellings()

    def exchange(self, request: Request, reply: Reply) -> tuple[Request, Reply]:
        """Raises UnreadableError."""
        self.learn_from((*request.headers, *reply.headers))
        before = self._secrets.changes
        request, reply = self.request(request), self._reply(reply)
        # A credential may show up before the place that marks it as one.
        return (request, reply) if self._secrets.changes == before else (self.request(request), self._reply(reply))

    def request(self, request: Request) -> Request:
        """Raises UnreadableError."""
        self.learn_from(request.headers)
        target, body = self._named(request.target), self._body(decoded(request.headers, request.body))
        kept = ((name, self.text(value)) for name, value in request.headers if not is_credential_header(name))
        return Request(request.method, self._secrets.redact(target), _plain(tuple(kept), body), body)

    def learn_from(self, headers: Headers) -> None:
        for name, value in headers:
            if name.lower().endswith("cookie"):
                pairs = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
                cookies = (pair.partition("=")[2].strip() for pair in pairs)
                self._secrets.learn(*(cookie for cookie in cookies if len(cookie) >= SHORTEST_COOKIE))
            elif is_credential_header(name):
                scheme, _, credential = value.rpartition(" ")
                self._secrets.learn(credential, *re.findall('token="([^"]+)"', value))
                if scheme.lower() == "basic":
                    with suppress(ValueError):
                        self._secrets.learn(*base64.b64decode(credential).decode().split(":", 1))

    def text(self, text: str) -> str:
        return self._secrets.redact(self._named(text))

    def _reply(self, reply: Reply) -> Reply:
        """Its credential headers stay, masked, since a client may not go on without them."""
        body = self._body(decoded(reply.headers, reply.body))
        headers = tuple((name, self._reply_header(name, value)) for name, value in reply.headers)
        return replace(reply, headers=_plain(headers, body), body=body, reason=self.text(reply.reason))

    def _reply_header(self, name: str, value: str) -> str:
        if name.lower() == "set-cookie":
            return self.text(re.sub("^([^=;]*=)?[^;]*", rf"\1{MASK}", value, count=1))
        return MASK if is_credential_header(name) else self.text(value)

    def _body(self, body: bytes) -> bytes:
        if body.startswith(GZIP_START):
            inside = inflated(body)
            if inside.startswith(GZIP_START):
                raise UnreadableError("is compressed several times over")
            return body if (clean := self._body(inside)) == inside else gzip.compress(clean, mtime=0)
        if (document := self._json(body)) is not None:
            return body if document == "" else document.encode()
        text = self._document(body.decode(errors="surrogateescape"))
        return self._secrets.redact(text).encode(errors="surrogateescape")

    def _document(self, text: str) -> str:
        """Server-sent events and JSON Lines have a document on each line."""
        if not MAY_HAVE_NAMES.search(text):
            return self._shaped(text)
        return self._named(JSON_LINE.sub(lambda found: (found[1] or "") + (self._json(found[2]) or found[2]), text))

    def _json(self, source: str | bytes) -> str | None:
        """None if it is not JSON, and empty if it is clean, so that a clean one keeps its spelling."""
        try:
            clean = self._secrets.redact_json(self._value(value := json.loads(source), is_secret=False))
            return "" if clean == value else json.dumps(clean)
        except ValueError:
            return None
        except RecursionError:
            raise UnreadableError("is nested too deeply") from None

    def _value(self, value: object, *, is_secret: bool) -> object:
        if isinstance(value, dict):
            names = (part for key, part in value.items() if key.lower() in ("name", "key") and isinstance(part, str))
            secret_key = "value" if any(map(is_credential_field, names)) else None
            marked = {key for key in value if is_credential_field(key) or key.lower() == secret_key}
            if "logprob" in value:  # A model's token is a piece of a word.
                marked.discard("token")
            return {key: self._value(part, is_secret=is_secret or key in marked) for key, part in value.items()}
        if isinstance(value, list):
            return [self._value(part, is_secret=is_secret) for part in value]
        if isinstance(value, str):
            return self._masked(value) if is_secret and value else self._document(value)
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return 0 if is_number and is_secret else value

    def _named(self, text: str) -> str:
        def field(found: re.Match[str]) -> str:
            is_word = found[1] == "token" and LOGPROB_FOLLOWS.match(found.string, found.end())
            if is_word or not is_credential_field(found[1]):
                return found[0]
            return found.string[found.start() : found.start(2)] + self._masked(found[2])

        for pattern in NAMED_VALUES:
            text = pattern.sub(field, text)
        return self._in_addresses(text, MOST_NESTED_ADDRESSES)

    def _in_addresses(self, text: str, depth: int) -> str:
        # Elsewhere a `code` is as a rule a country's or a product's.
        is_oauth = "grant_type=authorization_code" in text

        def parameter(found: re.Match[str]) -> str:
            name, value = unquote_plus(found[1]), unquote(found[2])
            if value.rstrip(",;") == MASK:
                return found[0]
            if is_credential_parameter(name) or (is_oauth and name == "code"):
                return f"{found[1]}={self._masked(value)}"
            # It may be an address itself, as in a redirect to a login page.
            clean = self._in_addresses(value, depth - 1) if depth and ("=" in value or "@" in value) else value
            return found[0] if clean == value else f"{found[1]}={quote(clean, safe='*', errors='replace')}"

        return self._shaped(PARAMETER.sub(parameter, USERINFO.sub("", text)))

    def _shaped(self, text: str) -> str:
        def hidden(found: re.Match[str]) -> str:
            return found[0].replace(credential := found[found.lastindex or 0], self._masked(credential))

        return SHAPED.sub(hidden, text) if len(text) >= SHORTEST else text

    def _masked(self, credential: str) -> str:
        self._secrets.learn(credential)
        return MASK


def _plain(headers: Headers, body: bytes) -> Headers:
    """The body is now unpacked and may be shorter, so these would be wrong. A digest may also give a secret away."""
    stale = ("content-encoding", "transfer-encoding", "content-md5", "digest", "content-digest", "repr-digest")
    return without(headers, *stale, *(["content-length"] if body else []))
