"""Finding the server's operation for each of the client's, and the client's for each that the server calls."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property, partial
from urllib.parse import quote

from envclone.compat.limits import MOST_REASONS
from envclone.compat.openapi import wire
from envclone.compat.openapi.findings import CLIENT, SERVER, End, Findings, Leg, Message, contrast
from envclone.compat.openapi.model import Api, Operation
from envclone.compat.openapi.outline import core
from envclone.compat.openapi.prover import Prover
from envclone.compat.openapi.reader import VARIABLE, api_of
from envclone.compat.openapi.replies import compare_replies
from envclone.compat.openapi.requests import compare_path_values, compare_request
from envclone.compat.openapi.routing import Route, Routes
from envclone.compat.openapi.schemas import flows_of
from envclone.compat.openapi.shortcut import Shortcut
from envclone.compat.openapi.witness import request_witness
from envclone.compat.result import Compatibility
from envclone.compat.side import Side

MOST_LISTED_PATHS = 200


class Calls:
    def __init__(self, client: Side, server: Side, served: Api, routes: Routes, strict: bool) -> None:
        self._called, self._served, self._routes = api_of(client), served, routes
        self._findings, prover = Findings(), Prover(strict)
        ours, theirs = flows_of(client), flows_of(server)
        out = End(CLIENT, ours.to_api), End(SERVER, theirs.to_api)
        back = End(SERVER, theirs.from_api), End(CLIENT, ours.from_api)
        self._out, self._back = (Leg(*ends, prover, self._findings, Shortcut(prover)) for ends in (out, back))

    def compare(self, called: Api) -> Compatibility:
        self._findings.doubts |= dict.fromkeys(called.doubts)
        for operation in called.operations:
            for base in operation.bases or ("",):
                if len(self._findings.breaks) < MOST_REASONS:
                    with self._out.about(operation.label).doubting():
                        self._route(operation, base + operation.path)
        self._compare_handlers("webhook", called.webhooks, self._served.webhooks)
        self._out.prover.restart_clock()  # A witness is whole even if the search ran out of time.
        return self._findings.result()

    def _route(self, caller: Operation, path: str) -> None:
        leg = _sending(self._out.about(f"{caller.method} {path}"), caller, path)
        route = next((each for each in self._routes.alike(path) if each.operation.method == caller.method), None)
        route = route or self._covering(leg, caller, path)
        taken = self._routes.within(route) if route else []
        taken = [each for each in taken if not self._lists(each) and Route(path, caller).values(each.template)]
        if (route is None or taken) and (paths := self._listed_paths(caller, path)):
            for each in paths:
                self._route(caller, each)
        elif route:
            self._compare_call(leg, caller, route, path)
            for other in taken:
                self._warn_if_taken(leg, caller, path, other)
        else:
            self._unserved(leg, caller, path)

    def _covering(self, leg: Leg, caller: Operation, path: str) -> Route | None:
        matching = self._routes.matching(path)
        own = [each for each in matching if each.operation.method == caller.method]
        if own and (rival := next((each for each in (matching[0], *own[1:]) if not own[0].precedes(each)), None)):
            does = f"calls {path}, which is also {rival.template}"
            leg.doubt(contrast(does, caller.node, "may route it to either", rival.operation.node))
        if own and self._served.doubts:
            leg.doubt(self._served.doubts[0])  # What could not be read may be a more concrete route.
        return own[0] if own else None

    def _lists(self, route: Route) -> bool:
        """Whether the client knows of this route itself."""
        return any(each.operation.method == route.operation.method for each in self._own_routes.alike(route.template))

    @cached_property
    def _own_routes(self) -> Routes:
        return Routes(self._called.operations)

    def _listed_paths(self, caller: Operation, path: str) -> list[str]:
        """The path for each value of its first variable that lists them."""
        for name in VARIABLE.findall(path):
            parameter = caller.parameters.get(("path", name))
            values = core(self._out.sent(parameter.schema)).get("enum", ()) if parameter else ()
            if parameter and 0 < len(values) <= MOST_LISTED_PATHS:
                texts = (wire.spell(value, parameter)[0][1] for value in values if value is not None)
                return [path.replace(f"{{{name}}}", quote(text, safe=",;=")) for text in texts]
        return []

    def _warn_if_taken(self, leg: Leg, caller: Operation, path: str, other: Route) -> None:
        for name, text in (Route(path, caller).values(other.template) or {}).items():
            parameter = caller.parameters.get(("path", name))
            readings = wire.readings([text], parameter) if parameter and not VARIABLE.search(text) else ()
            if parameter and readings and not any(leg.prover.allows(leg.sent(parameter.schema), x) for x in readings):
                return
        leg.warn(
            contrast(f"may call {other.template}", caller.node, "has another operation there", other.operation.node)
        )

    def _unserved(self, leg: Leg, caller: Operation, path: str) -> None:
        served = self._served
        same_method = [each for each in served.operations if each.method == caller.method]
        for base in dict.fromkeys(each.bases[0] for each in same_method if each.bases and not caller.bases):
            moved = (each for each in self._routes.matching(base + path) if each.operation.method == caller.method)
            if route := next(moved, None):
                reason = contrast("states no base path", caller.node, f"is at {base}", route.operation.node)
                leg.doubt(f"{reason}; if the client's URL ends in {base}, say so in its servers or basePath")
                self._compare_call(leg, caller, route, base + path)
                return
        if served.doubts:
            leg.doubt(served.doubts[0])
        elif others := self._routes.matching(path):
            methods = ", ".join(dict.fromkeys(each.operation.method for each in others))
            leg.breaks(contrast("calls it", caller.node, f"has only {methods} there", others[0].operation.node))
        else:
            nearest = get_close_matches(path, [each.templates[0] for each in same_method], n=1)
            hint = f"; its nearest is {nearest[0]}" if nearest else ""
            leg.breaks(contrast("calls it", caller.node, "has no such operation", served.root.get("paths")) + hint)

    def _compare_call(self, leg: Leg, caller: Operation, route: Route, path: str) -> None:
        callee = route.operation
        compare_path_values(leg, caller, callee, route.values(path) or {})
        compare_request(leg, caller, callee, is_complete=True)
        compare_replies(self._back.about(leg.subject), caller, callee, lambda: leg.witness(Message())["request"])
        self._compare_handlers(f"{leg.subject}, callback", caller.callbacks, callee.callbacks, callee)

    def _compare_handlers(
        self, kind: str, handlers: Sequence[Operation], calls: Sequence[Operation], holder: Operation | None = None
    ) -> None:
        """Here the server calls. What the client has no handler for, it has not subscribed to."""
        for handler in handlers:
            subject = f"{kind} {handler.label}"
            call = next((each for each in calls if each.label == handler.label), None)
            leg = _sending(self._back.about(subject), call or handler, handler.path)
            if call:
                with leg.doubting():
                    compare_request(leg, call, handler, is_complete=False)
                    request = partial(request_witness, leg, call, call.path, Message())
                    compare_replies(self._out.about(subject), call, handler, request)
            elif self._served.doubts:
                leg.doubt(self._served.doubts[0])
            else:
                at = holder.node if holder else self._served.root
                awaited = _sending(replace(leg, sender=End(SERVER, self._back.receiver.flow)), handler, handler.path)
                awaited.breaks(contrast("never makes this call", at, "waits for it", handler.node))


def _sending(leg: Leg, caller: Operation, path: str) -> Leg:
    return replace(leg, witness=lambda message: {"request": request_witness(leg, caller, path, message)})
