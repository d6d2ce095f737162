"""OTLP JSON traces into the calls between services."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from envclone.drift.exports.spans import AWS_PEER, CLIENT, CONSUMER, PRODUCER, SERVER, Span, as_span, attributes
from envclone.drift.exports.values import at, members
from envclone.drift.production import Call, Gap, Production, Service

ROOTS = ("resourceSpans", "batches")
SCOPES = ("scopeSpans", "instrumentationLibrarySpans")
DEEPEST = 200
"""It also ends a walk in which spans are each other's parents."""
Spans = dict[tuple[str, str], Span]


def compacted(found: dict[str, Any]) -> object:
    """For the JSON parser, so that a large file's spans are never all held in full."""
    return as_span(found) if "spanId" in found and "startTimeUnixNano" in found else found


def has_traces(document: Any) -> bool:
    return any(isinstance(at(document, key), list) for key in ROOTS)


def read_traces(documents: list[Any]) -> Production:
    spans: Spans = {}
    services: dict[tuple[str, str | None], Service] = {}
    skipped: Counter[str] = Counter()
    for group in (group for document in documents for key in ROOTS for group in members(document, key)):
        about = attributes(at(group, "resource"))
        name, image = about.get("service.name", "unknown_service"), _image(about)
        for span in (span for key in SCOPES for scope in members(group, key) for span in members(scope, "spans")):
            if not isinstance(span, Span):
                skipped["spans with no id or no valid times"] += 1
            elif name.startswith("unknown_service"):
                skipped["spans with no service.name"] += 1
            else:
                # An exporter that retries sends a span twice.
                span.service, spans[span.id] = name, span
                services.setdefault((name, image), Service(name, image=image))
    calls = _calls(spans, skipped)
    gaps = [Gap("edge", "", f"{what} are left out: {count}") for what, count in skipped.items()]
    return Production("OTLP traces", list(services.values()), calls=calls, gaps=gaps)


def _image(about: dict[str, str]) -> str | None:
    name, tag = about.get("container.image.name"), about.get("container.image.tags") or about.get("container.image.tag")
    return f"{name}:{tag}" if name and tag else None


def _within(span: Span, spans: Spans) -> Iterator[Span]:
    """Its ancestors in the same service, up to the one that received the request."""
    for _ in range(DEEPEST):
        parent = spans.get(span.parent) if span.parent else None
        if parent is None or parent.service != span.service:
            return
        yield (span := parent)
        if _is_entry(parent, spans):
            return


def _is_entry(span: Span, spans: Spans) -> bool:
    """A framework's server span inside its web server's is not a second request."""
    parent = spans.get(span.parent) if span.parent else None
    is_nested = parent is not None and parent.service == span.service and parent.kind not in (CLIENT, PRODUCER)
    return span.kind == CONSUMER or (span.kind == SERVER and not is_nested)


def _hosts(outgoing: list[Span], answers: dict[tuple[str, str] | None, Span]) -> dict[tuple[str, str | None], str]:
    """A call whose server span was lost went where all the caller's others to that host did."""
    reached: dict[tuple[str, str | None], set[str]] = {}
    for span in outgoing:
        if span.peer and span.id in answers:
            reached.setdefault((span.service, span.peer), set()).add(answers[span.id].service)
    return {key: min(services) for key, services in reached.items() if len(services) == 1}


def _calls(spans: Spans, skipped: Counter[str]) -> list[Call]:
    entries = [span for span in spans.values() if span.kind == SERVER and _is_entry(span, spans)]
    answers = {span.parent: span for span in entries}
    outgoing = [span for span in spans.values() if span.kind in (CLIENT, PRODUCER)]
    # An SDK's span around its HTTP client's is one call, which the hub sees as the inner one.
    wrappers = {each.id for span in outgoing for each in _within(span, spans) if each.kind in (CLIENT, PRODUCER)}
    hosts = _hosts(outgoing, answers)
    made: list[tuple[Call, Span | None]] = []
    by_entry: dict[tuple[str, str], Call] = {}
    for span in outgoing:
        if span.id in wrappers:
            continue
        answer, above = answers.get(span.id), list(_within(span, spans))
        is_aws = any(each.peer == AWS_PEER for each in (span, *above))
        callee = AWS_PEER if is_aws else answer.service if answer else hosts.get((span.service, span.peer), span.peer)
        if not callee:
            skipped["calls that name no peer"] += 1
            continue
        call = Call(span.service, callee, span.start, span.end, span.failed, span.is_plain and not is_aws)
        made.append((call, above[-1] if above else None))
        if answer:
            call.served, by_entry[answer.id] = (answer.start, answer.end), call
    called = {call.callee for call, _ in made}
    for span in entries:
        parent = spans.get(span.parent) if span.parent else None
        if span.id in by_entry:
            continue
        if span.parent and parent is None and span.service in called:
            skipped["requests whose caller's span is missing"] += 1
            continue
        # With no client span, the time on the network is not known.
        call = Call(parent.service if parent else None, span.service, span.start, span.end, span.failed)
        call.served, by_entry[span.id] = (span.start, span.end), call
        made.append((call, parent and [parent, *_within(parent, spans)][-1]))
    for call, entry in made:
        if entry and entry.id in by_entry:
            by_entry[entry.id].beneath.append(call)
    return [call for call, _ in made]
