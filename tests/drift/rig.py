"""Comparing a project with a file, and traces whose every time is known."""

import json
from itertools import count

from envclone.api.drifting import find_drift

EPOCH, SERVER, CLIENT = 1_700_000_000 * 10**9, 2, 3


class Found:
    def __init__(self, project, content, name="prod.yaml", names=None, profile=None):
        path = project.write(f"exports/{name}", content)
        self.tally, _ = find_drift(project.root, str(path), names or {}, profile and str(project.root / profile))
        self.differences = {(d.aspect, d.subject): (d.project, d.production) for d in self.tally.differences}
        self.gaps = {(gap.aspect, gap.subject): gap.why for gap in self.tally.gaps}


def chain(project, **stock):
    project.service("front", calls="orders")
    project.service("orders", calls="stock")
    project.service("stock", **stock)


def attributes(values):
    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    return [{"key": key, "value": typed(value)} for key, value in values.items()]


class Traces:
    """Times are milliseconds."""

    def __init__(self):
        self.spans, self._ids = [], count(1)

    def span(self, service, kind, parent, start, end, about=None, failed=False):
        number = next(self._ids)
        span = {
            "traceId": parent["traceId"] if parent else f"{number:032x}",
            "spanId": f"{number:016x}",
            "parentSpanId": parent["spanId"].upper() if parent else "",
            "kind": kind,
            "startTimeUnixNano": str(EPOCH + int(start * 1e6)),
            "endTimeUnixNano": EPOCH + int(end * 1e6),
            "attributes": attributes(about or {}),
            "status": {"code": 2} if failed else {},
        }
        self.spans.append((service, span))
        return span

    def call(self, caller, callee, parent, start, end, status=200):
        """Returns the callee's span."""
        about = {"http.response.status_code": status}
        client = self.span(caller, CLIENT, parent, start, end, about | {"server.address": "lb.test"}, status >= 400)
        return self.span(callee, SERVER, client, start, end, about, status >= 500)

    def groups(self):
        return [
            {"resource": {"attributes": attributes({"service.name": service})}, "scopeSpans": [{"spans": [span]}]}
            for service, span in self.spans
        ]

    def document(self):
        return json.dumps({"resourceSpans": self.groups()}, indent=1)

    def lines(self):
        return "".join(json.dumps({"resourceSpans": [group]}) + "\n" for group in self.groups())
