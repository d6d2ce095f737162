"""What one request asks of a model or an MCP server, and how the hub answers in their place."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from envclone.faults.edge import Answer, Exchange, Moment
from envclone.faults.rule import Rule
from envclone.faults.statuses import http_status
from envclone.hub.ai import apis, mcp
from envclone.hub.ai.streaming import form_of, streamed
from envclone.hub.hits import ArmedRule, Encounter
from envclone.hub.http.answers import Content, plain_answer
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS, encode_json, server_sent
from envclone.hub.rewriting.wrapping import Decoder, UnreadableError, coding_of

# In MCP's retired HTTP+SSE transport, the answer to a POST comes on another connection.
OLD_TRANSPORT = re.compile(r"(?:^|&)session_?id=", re.IGNORECASE)
UNREADABLE = object()


def is_for_tools(rule: Rule) -> bool:
    return bool(rule.match and rule.match.tool) or getattr(rule.fault, "reads_calls", False)


class Asking:
    def __init__(self, method: str, path: str, query: str, headers: Mapping[bytes, bytes], body: bytes | None) -> None:
        """`body` is empty if no fault needed it, and None if the hub could not get it."""
        self._method, self._path, self._query, self._headers, self._body = method, path, query, headers, body
        self.model_api = apis.api_of(path, headers)

    def described(self, exchange: Exchange) -> Exchange:
        if rpc := self._rpc:
            return replace(exchange, api="mcp", tool=rpc.tool, lists_tools=rpc.method == mcp.LIST)
        return replace(exchange, api=self.model_api) if self.model_api else exchange

    def meet_tool_rules(self, encounter: Encounter, rules: Iterable[ArmedRule]) -> None:
        """Show a list of tools to the rules that hide one, and note what may have been a call to theirs."""
        exchange = encounter.exchange
        for armed in rules:
            if not is_for_tools(rule := armed.rule):
                continue
            as_if_named = replace(exchange, tool=rule.match.tool if rule.match else None)
            if exchange.lists_tools and getattr(rule.fault, "hides_tools", False):
                encounter.exchange = as_if_named
                encounter.meet([armed], Moment.SENDING)
                encounter.exchange = exchange
            elif self._hides_call and rule.covers(as_if_named) and armed.is_blind_to(exchange):
                armed.escaped += 1

    def answer(self, answer: Answer) -> tuple[int, Content]:
        status, api = http_status(answer.status), self.model_api
        if self._rpc and (response := mcp.rpc_answer(self._rpc, answer)):
            return status, Content({"Content-Type": "application/json"}, encode_json(response))
        if api and answer.json is None and status >= 400:
            return apis.model_error(api, answer)
        wants_stream = isinstance(self._message, dict) and self._message.get("stream") is True
        if api and answer.json is not None and status == 200 and wants_stream:
            events = streamed(form_of(api, self._path), json.loads(answer.json))
            return status, Content({"Content-Type": SERVER_SENT_EVENTS}, events)
        return plain_answer(answer)

    @property
    def error_event(self) -> bytes | None:
        if self._rpc:
            return server_sent(mcp.rpc_error(self._rpc), "message")
        return apis.error_event(self.model_api, self._path) if self.model_api else None

    @cached_property
    def _message(self) -> Any:
        if self._body is None:
            return UNREADABLE
        try:
            return json.loads(Decoder(coding_of(self._headers)).decode(self._body)) if self._body else None
        except (UnreadableError, RecursionError):
            return UNREADABLE
        except ValueError:
            return None

    @cached_property
    def _rpc(self) -> mcp.RpcCall | None:
        return mcp.rpc_call(self._message) if self._body and not self._is_answered_elsewhere else None

    @property
    def _is_answered_elsewhere(self) -> bool:
        accepts_stream = SERVER_SENT_EVENTS.encode() in self._headers.get(b"accept", b"")
        return not accepts_stream and bool(OLD_TRANSPORT.search(self._query))

    @property
    def _hides_call(self) -> bool:
        if self._method != "POST" or self._rpc:
            return False
        message = self._message
        return message is UNREADABLE or mcp.concerns_tools(message if isinstance(message, list) else [message])
