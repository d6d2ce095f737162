"""A JSON path as users write it, into the plain steps that the hub follows."""

from typing import Any

from envclone.faults.places import Having, Place, Selector, Span, Step
from envclone.model.fields import as_text, describe

MOST_STEPS = 32


def parse_place(value: object) -> Place:
    from jsonpath_rfc9535 import JSONPathError, compile
    from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

    try:
        query = compile(text := as_text(value))
    except (JSONPathError, RecursionError):
        raise ValueError(f"{describe(value)} is not a JSON path; write $.a.b, $.list[*] or $['odd-name']") from None
    if len(query.segments) > MOST_STEPS:
        raise ValueError(f"a path can have at most {MOST_STEPS} steps")
    steps = (
        Step(tuple(map(_selector, segment.selectors)), isinstance(segment, JSONPathRecursiveDescentSegment))
        for segment in query.segments
    )
    return Place(text, tuple(steps))


def _selector(selector: Any) -> Selector:
    from jsonpath_rfc9535 import selectors

    if isinstance(selector, selectors.NameSelector):
        return selector.name
    if isinstance(selector, selectors.IndexSelector):
        return selector.index
    if isinstance(selector, selectors.SliceSelector):
        return Span(selector.slice.start, selector.slice.stop, selector.slice.step)
    return None if isinstance(selector, selectors.WildcardSelector) else _filter(selector.expression.expression)


def _filter(test: Any) -> Having:
    from jsonpath_rfc9535.filter_expressions import ComparisonExpression, FilterExpressionLiteral, RelativeFilterQuery

    if isinstance(test, ComparisonExpression) and test.operator in ("==", "!="):
        for query, literal in ((test.left, test.right), (test.right, test.left)):
            if isinstance(query, RelativeFilterQuery) and isinstance(literal, FilterExpressionLiteral):
                keys = [_selector(segment.selectors[0]) for segment in query.query.segments]
                return Having(tuple(k for k in keys if isinstance(k, str | int)), literal.value, test.operator == "==")
    raise ValueError("a filter here can only be one == or != against a literal, such as [?@.name == 'search']")
