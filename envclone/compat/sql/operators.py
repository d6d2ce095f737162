"""The operators that PostgreSQL refuses for a type. MySQL and SQLite convert instead."""

from collections.abc import Iterable

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.literals import Unsure, misfit
from envclone.compat.sql.scope import Value
from envclone.compat.sql.signatures import Match, best_matches, built_in, is_opaque
from envclone.compat.sql.types import NUMBERS, UNMODELLED, SqlType, assignable, comparable, exact_name

TIMES = ("date", "timestamp", "time", "interval")
# The families that the first operand may have, where the syntax is not that of a call or of a plain operator.
OPERANDS: dict[tuple[type[exp.Expr], ...], tuple[str, ...]] = {
    (exp.StrPosition, exp.Overlay): ("text", "bytes"),
    (exp.Collate,): ("text", "array"),
    (exp.AtTimeZone,): ("date", "timestamp", "time"),
    (exp.BitwiseAnd, exp.BitwiseOr): ("integer",),
    (exp.Bracket,): ("array", "jsonb"),
    (exp.Trim, exp.RegexpLike, exp.RegexpILike, exp.SimilarTo): ("text",),
    (exp.Neg,): (*NUMBERS, "interval", "time"),
    (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar): ("json", "jsonb"),
}
FAMILIES_BY_OPERATION = {kind: families for kinds, families in OPERANDS.items() for kind in kinds}
# Besides these and what is assigned without a cast, everything casts to and from text.
CASTS = {("boolean", "int4"), ("int4", "boolean")}
FROM_JSONB = (*NUMBERS, "boolean")
SYMBOLS: dict[type[exp.Expr], str] = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.DPipe: "||",
    exp.MatchAgainst: "@@",
    exp.ArrayContainsAll: "@>",
    exp.ArrayContainedBy: "<@",
    exp.ArrayOverlaps: "&&",
    exp.Like: "~~",
    exp.JSONBContainsTopKey: "?",
    exp.JSONBContainsAnyTopKeys: "?|",
    exp.JSONBContainsAllTopKeys: "?&",
    exp.ILike: "~~*",
}
SPELLINGS = {"~~": "LIKE", "~~*": "ILIKE"}


def require(analysis: Analysis, value: Value, families: tuple[str, ...], user: str) -> None:
    if analysis.is_postgres and value.type and value.type.family not in (*families, "other"):
        analysis.breaks.append(f"{user} does not take {value}")


def compare(analysis: Analysis, one: Value, other: Value, user: str = "") -> None:
    """With `user`, the two need only a common type: they are results of one CASE, COALESCE or UNION."""
    if not analysis.is_postgres:
        return
    if not user and one.type and other.type and (one.type.name in UNMODELLED or other.type.name in UNMODELLED):
        operate(analysis, "=", one, other)
    elif one.type and other.type and not (_have_common_type if user else comparable)(one.type, other.type):
        analysis.breaks.append(f"{user} mixes {one} with {other}" if user else f"{one} cannot be compared with {other}")
    elif not user and (plain := [side for side in (one, other) if side.type and side.type.family == "json"]):
        analysis.breaks.append(f"{plain[0]} cannot be compared: json has no such operator")
    else:
        for text, typed in ((one, other), (other, one)):
            if isinstance(text.constant, str) and not text.type and typed.type:
                check_constant(analysis, text, typed, stored=False)


def _have_common_type(one: SqlType, other: SqlType) -> bool:
    return comparable(one, other) and {one.family, other.family} != {"time", "interval"}


def require_equality(analysis: Analysis, values: Iterable[Value]) -> None:
    for value in values:
        if analysis.is_postgres and value.type and value.type.family == "json":
            analysis.breaks.append(f"{value} cannot be sorted, grouped or made distinct: json has no such operator")


def require_cast(analysis: Analysis, given: Value, to: SqlType) -> None:
    kind = given.type
    if kind is None or kind.family == to.family or {kind.family, to.family} & {"text", "other"}:
        return
    is_listed = (exact_name(kind), exact_name(to)) in CASTS or (kind.family == "jsonb" and to.family in FROM_JSONB)
    # The width of a computed integer is not known exactly.
    is_listed |= not given.column and (kind.family, to.family) == ("integer", "boolean")
    if not (is_listed or assignable(kind, to)):
        analysis.breaks.append(f"{given} cannot be cast to {to.name}")


def check_constant(analysis: Analysis, given: Value, target: Value, *, stored: bool) -> None:
    if given.constant is None or target.type is None:
        return
    try:
        if why := misfit(given.constant, target.type, analysis.dialect, stored=stored):
            analysis.breaks.append(f"{given} does not fit {target}: {why}")
    except Unsure as unsure:
        # Only what the DDL declares can change under the query.
        if target.column or target.type.enumeration:
            analysis.doubts.append(f"{given} meets {target}, but {unsure}")


def operate(analysis: Analysis, symbol: str, one: Value, other: Value) -> SqlType | None:
    if not analysis.is_postgres or any(side.type and is_opaque(side.type) for side in (one, other)):
        return None
    # An extension that the DDL does not create counts only where one of its types is met.
    present = {"", *analysis.catalog.extensions, *(side.type.name for side in (one, other) if side.type)}
    signatures = [found for found in built_in(symbol) if found.extension in present]
    matches = best_matches(signatures, [one.type, other.type], ["", ""])
    # Either of two times could be taken as the interval, and PostgreSQL will not choose.
    if not matches or (symbol == "+" and all(side.type and exact_name(side.type) == "time" for side in (one, other))):
        analysis.breaks.append(f"there is no operator {SPELLINGS.get(symbol, symbol)} for {one} and {other}")
        return None
    # A string is first tried as the type of the other side.
    if (typed := one.type or other.type) and any(_is_bare_string(side) for side in (one, other)):
        alike = best_matches([found.signature for found in matches], [typed, typed], ["", ""])
        if typed.family != "other" and any(found.exact == 2 for found in alike):
            compare(analysis, one, other, symbol)
            return result_of(analysis, alike, [Value(typed)] * 2)
    return result_of(analysis, matches, [one, other])


def _is_bare_string(value: Value) -> bool:
    return isinstance(value.constant, str) and not value.type


def result_of(analysis: Analysis, matches: list[Match], values: list[Value]) -> SqlType | None:
    """The type that all these overloads give. Where only one is left, its strings must read as its types."""
    if len(matches) == 1 and all(value.type or _is_bare_string(value) for value in values):
        for value, wanted in zip(values, matches[0].wanted, strict=True):
            if _is_bare_string(value):
                check_constant(analysis, value, Value(wanted), stored=False)
    # An argument of unknown type may call for an overload that needs a cast of the others.
    is_open = not all(value.type or value.is_null or _is_bare_string(value) for value in values)
    if (
        is_open
        and any(one.exact for one in matches)
        and not all(one.result and one.result.family in ("text", "boolean") for one in matches)
    ):
        return None
    results = {one.result and exact_name(one.result) for one in matches}
    return matches[0].result if len(results) == 1 else None
