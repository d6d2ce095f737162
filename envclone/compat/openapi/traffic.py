"""Holding a real exchange against an OpenAPI document. It may carry secrets, so no sentence repeats a value of it."""

from collections.abc import Iterator
from functools import lru_cache

from envclone.compat.exchange import HttpMessage, HttpReply, HttpRequest
from envclone.compat.limits import Undecided
from envclone.compat.openapi import media_types
from envclone.compat.openapi.fragments import chosen_api
from envclone.compat.openapi.model import Content, Operation, Response
from envclone.compat.openapi.routing import Route, Routes
from envclone.compat.openapi.schemas import flows_of
from envclone.compat.openapi.traffic_bodies import body_problems, header
from envclone.compat.openapi.traffic_values import Carried, Rules, carried_by, parameter_problems
from envclone.compat.side import Side

MOST_PROBLEMS = 10
MOST_REMEMBERED = 4096
WITHOUT_BODY = (204, 205, 304)
# HTTP itself gives these to a request with such a header, whatever the operation lists.
ASKED_FOR = {206: ("range",), 304: ("if-none-match", "if-modified-since")}


class _Document:
    def __init__(self, side: Side) -> None:
        self.api, flows = chosen_api(side), flows_of(side)
        self._routes = Routes(self.api.operations)
        self.at = lru_cache(MOST_REMEMBERED)(self._routes.matching)
        self.requests = Rules(flows.to_api.accepted)
        self.replies_sent, self.replies_read = Rules(flows.from_api.sent), Rules(flows.from_api.accepted)

    def route(self, method: str, path: str) -> Route | None:
        return next((each for each in self.at(path) if each.operation.method == method.upper()), None)


def route_of(side: Side, method: str, target: str) -> Route | None:
    return side.loaded(_Document).route(method, _path_of(target))


def operation_of(side: Side, method: str, target: str) -> str | None:
    """Such as `GET /orders/{id}`."""
    route = route_of(side, method, target)
    return route.operation.label if route else None


def request_problems(side: Side, request: HttpRequest) -> list[str]:
    """Raises `Undecided` when it finds nothing wrong but could not look at everything."""
    return _collected(_request_problems(side.loaded(_Document), request))


def reply_problems(side: Side, request: HttpRequest, reply: HttpReply, *, partial: bool) -> list[str]:
    """A `partial` document is a consumer's, which lists only the replies that it reads."""
    document = side.loaded(_Document)
    route = document.route(request.method, _path_of(request.target))
    rules = document.replies_read if partial else document.replies_sent
    return _collected(_reply_problems(rules, route.operation, request, reply, partial)) if route else []


def _collected(problems: Iterator[str]) -> list[str]:
    found: dict[str, None] = {}
    try:
        for problem in problems:
            found[problem] = None
    except Undecided:
        if not found:
            raise
    return list(found)[:MOST_PROBLEMS]


def _path_of(target: str) -> str:
    """Braces are escaped, or the routes would take them for variables."""
    path = target.partition("?")[0]
    if not path.startswith("/") and "://" in path:
        path = "/" + path.partition("://")[2].partition("/")[2]
    return path.replace("{", "%7B").replace("}", "%7D")


def _request_problems(document: _Document, request: HttpRequest) -> Iterator[str]:
    path = _path_of(request.target)
    if (route := document.route(request.method, path)) is None:
        is_preflight = request.method == "OPTIONS" and header(request, "access-control-request-method")
        yield from () if is_preflight else (_no_operation(document, request.method, path),)
        return
    operation = route.operation
    carried = carried_by(request, request.target.partition("?")[2], route.values(path) or {})
    yield from _credential_problems(operation, carried)
    yield from parameter_problems(document.requests, list(operation.parameters.values()), carried)
    body = operation.body
    if request.body == b"":
        # A form with no fields is empty, and yet is there.
        if body and body.required and not (header(request, "content-type") or "").startswith(media_types.FORMS[0]):
            yield f"the body is missing, but the operation requires one ({body.node.place})"
        elif body and body.required:
            yield from _content_problems(document.requests, body.content, body.node.place, request)
    elif body is None:
        yield f"there is a body, but the operation takes none ({operation.node.place})"
    else:
        yield from _content_problems(document.requests, body.content, body.node.place, request)


def _no_operation(document: _Document, method: str, path: str) -> str:
    api = document.api
    if api.doubts:
        raise Undecided(api.doubts[0])
    if others := document.at(path):
        methods = ", ".join(dict.fromkeys(each.operation.method for each in others))
        return f"no such operation: {others[0].template} has only {methods} ({others[0].operation.node.place})"
    for base in dict.fromkeys(base for each in api.operations for base in each.bases if base):
        if route := document.route(method, base + path):
            return f"no such operation: {route.operation.label} is under {base} ({route.operation.node.place})"
    return f"no such operation ({api.root.get('paths').place})"


def _credential_problems(operation: Operation, carried: Carried) -> Iterator[str]:
    """Only that they are there. A client's certificate does not show in a request."""
    security = operation.security
    for alternative in security.alternatives:
        if all(each.kind == "mutualTLS" or each.carrier[1] in carried[each.carrier[0]] for each in alternative):
            return
    names = " or ".join(" and ".join(repr(each.name) for each in one) for one in security.alternatives)
    yield f"credentials are missing, but the operation requires {names} ({security.node.place})"


def _reply_problems(
    rules: Rules, operation: Operation, request: HttpRequest, reply: HttpReply, partial: bool
) -> Iterator[str]:
    status = reply.status
    is_listed = str(status) in operation.responses
    if not is_listed and (status < 200 or any(header(request, name) for name in ASKED_FOR.get(status, ()))):
        return
    if (response := _response(operation, status, partial)) is None:
        # A 5xx that nobody lists is a failure, which other measures count, and not a broken promise.
        if not partial and status < 500 and operation.responses:
            listed = ", ".join(operation.responses)
            yield f"the operation does not list this status, only {listed} ({operation.node.get('responses').place})"
        return
    yield from parameter_problems(rules, list(response.headers.values()), carried_by(reply, "", {}))
    if not response.content or request.method == "HEAD" or status == 206:
        return
    if status in WITHOUT_BODY:
        if partial and status < 300 and not is_listed and "2XX" not in operation.responses:
            yield f"this status has no body, but the consumer reads one ({response.node.place})"
    elif not partial or status < 300 or is_listed or _media_type(response.content, reply):
        yield from _content_problems(rules, response.content, response.node.place, reply)


def _response(operation: Operation, status: int, partial: bool) -> Response | None:
    """By the rules of the static proof, which holds only of services that keep to them."""
    response = operation.response_for(status)
    successes = sorted(key for key in operation.responses if key.startswith("2"))
    if not 200 <= status < 300 or not successes:
        return response
    if partial:
        # A client takes a success that it does not know for the first that it does.
        return response or operation.responses[successes[0]]
    # Beside a success, `default` is how errors are written.
    return response if {str(status), "2XX"} & operation.responses.keys() else None


def _media_type(content: Content, message: HttpMessage) -> str | None:
    return media_types.best_match(_stated_type(message), content)


def _stated_type(message: HttpMessage) -> str:
    return media_types.normal(header(message, "content-type") or "application/octet-stream")


def _content_problems(rules: Rules, content: Content, place: str, message: HttpMessage) -> Iterator[str]:
    if best := _media_type(content, message):
        yield from body_problems(rules, best, content[best], message)
    elif content:
        wrong = "the Content-Type is another" if header(message, "content-type") else "the Content-Type is missing"
        found = "the body is missing" if message.body == b"" else wrong
        yield f"{found}, but the operation says {' or '.join(content)} ({place})"
