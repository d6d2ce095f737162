"""A JSON path as users write it: checked, or made into the plain steps that the hub follows."""

from typing import Any

from envclone.faults.places import Having, Place, Selector, Span, Step
from envclone.model.fields import as_text, describe

MOST_STEPS = 32
LONGEST = 1_000


def _compiled(value: object) -> Any:
    from jsonpath_rfc9535 import JSONPathError, compile

    if len(text := as_text(value)) > LONGEST:
        raise ValueError(f"a JSON path can have at most {LONGEST:,} characters")
    try:
        return compile(text)
    except (JSONPathError, RecursionError, OverflowError, ValueError):
        forms = "$.a.b, $.list[0], $.list[*] or $['odd-name']"
        raise ValueError(f"{describe(value)} is not a JSON path; write {forms}") from None


def as_json_path(value: object) -> str:
    _compiled(value)
    return as_text(value)


def parse_place(value: object) -> Place:
    from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

    query = _compiled(value)
    if len(query.segments) > MOST_STEPS:
        raise ValueError(f"a path can have at most {MOST_STEPS} steps")
    steps = (
        Step(tuple(map(_selector, segment.selectors)), isinstance(segment, JSONPathRecursiveDescentSegment))
        for segment in query.segments
    )
    return Place(as_text(value), tuple(steps))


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
