"""One request, reply or message against one schema.

Each check returns what is wrong, or None if the schema says nothing of it, and raises `Undecided` if it cannot tell.
"""

import json
import re
from typing import Any, NoReturn

from envclone.compat.check import describes_calls, format_of, payload_of
from envclone.compat.exchange import HttpReply, HttpRequest
from envclone.compat.limits import Undecided
from envclone.compat.registry import traffic_for
from envclone.compat.side import Side
from envclone.graph.schemas import Schemas
from envclone.model.errors import InputError
from envclone.trials.traffic.decoding import NO_BODY
from envclone.trials.traffic.duties import Duty

PARTIAL_CONTENT = 206
HEALTH_CHECK = re.compile(r"health|/_*(ready|readiness|live|liveness|alive|ping|status|up)z?\b", re.IGNORECASE)


class Check:
    """A duty with its schema at hand. Making one may raise `Undecided` and `InputError`."""

    def __init__(self, duty: Duty, schemas: Schemas, *, sending: bool, is_http: bool) -> None:
        self._duty = duty
        side = schemas.side(duty.named, sending=sending)
        self._has_operations = is_http and describes_calls(side)
        self._side = side if self._has_operations else _payload(side, sending)
        self._format = format_of(self._side)
        self._traffic = traffic_for(self._format)

    def operation(self, request: HttpRequest) -> str | None:
        return self._traffic.operation_of(self._side, request.method, request.target) if self._has_operations else None

    def request(self, request: HttpRequest, *, is_ready_path: bool) -> list[str] | None:
        if self._has_operations:
            if is_ready_path and self.operation(request) is None:
                return None
            return list(self._traffic.request_problems(self._side, request))
        return self._body(request.body) if self._duty.key == "sends" else None

    def reply(self, request: HttpRequest, reply: HttpReply, *, is_ready_path: bool) -> list[str] | None:
        if self._has_operations:
            if self.operation(request) is None:
                return None
            return list(self._traffic.reply_problems(self._side, request, reply, partial=self._duty.key != "schema"))
        is_described = 200 <= reply.status < 300 and reply.status != PARTIAL_CONTENT and request.method != "OPTIONS"
        is_health_check = is_ready_path and HEALTH_CHECK.search(request.target.partition("?")[0])
        if not is_described or self._duty.key == "sends" or is_health_check:
            return None
        if reply.body == b"" and (request.method, reply.status) == ("GET", 200):
            problems: list[str] | None = [f"the body is empty, but the schema describes one ({self._side.name})"]
        else:
            problems = self._body(reply.body)
        if problems and is_ready_path:
            raise Undecided(
                f"the schema may not be meant for the `ready` path, where {problems[0]}; "
                "give the product a `ready` path of its own, such as /health"
            )
        return problems

    def needs_writer(self, body: str) -> bool:
        """Avro's binary names no fields, so only the schema that it was written with can be held against it."""
        if self._format != "avro":
            return False
        try:
            json.loads(body)
        except (ValueError, RecursionError):
            return True
        return False

    def message(self, body: str) -> list[str]:
        if self._format == "json-schema":
            problems = self._json(body)
        else:
            problems = list(self._traffic.message_problems(self._side, body))
        if problems and self._duty.is_filtered:
            raise Undecided(f"the FilterPolicy of a subscriber may or may not keep a message from it: {problems[0]}")
        return problems

    def _body(self, body: bytes | None) -> list[str] | None:
        if body is None:
            raise Undecided(NO_BODY)
        return self._json(body) if body else None

    def _json(self, text: bytes | str) -> list[str]:
        try:
            value = json.loads(text, parse_constant=_refuse_constant)
        except (json.JSONDecodeError, UnicodeDecodeError):
            return [f"the body is not JSON, which the schema describes ({self._side.name})"]
        except (ValueError, RecursionError):
            raise Undecided("a body is nested too deeply, or has too long a number, to be read") from None
        return list(self._traffic.value_problems(self._side, value))


def _payload(side: Side, sending: bool) -> Side:
    """The owner of a queue may describe it from either end."""
    try:
        return payload_of(side, sending=sending)
    except (Undecided, InputError) as first:
        try:
            return payload_of(side, sending=not sending)
        except (Undecided, InputError):
            raise first from None


def _refuse_constant(name: Any) -> NoReturn:
    raise json.JSONDecodeError(f"{name} is not JSON", "", 0)
