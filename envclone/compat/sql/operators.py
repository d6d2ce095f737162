"""The operators and functions that PostgreSQL refuses for a type. MySQL and SQLite convert instead."""

from collections.abc import Iterable

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.literals import Unsure, misfit
from envclone.compat.sql.scope import Value
from envclone.compat.sql.types import NUMBERS, SqlType, comparable

TIMES = ("date", "timestamp", "time", "interval")
# The families that the first operand may have.
OPERANDS: dict[tuple[type[exp.Expr], ...], tuple[str, ...]] = {
    (exp.Like, exp.Length, exp.Substring, exp.MD5, exp.StrPosition, exp.GroupConcat): ("text", "bytes"),
    (exp.Trim, exp.Replace, exp.RegexpReplace, exp.Left, exp.Right, exp.SplitPart, exp.StartsWith): ("text",),
    (exp.Collate,): ("text", "array"),
    (exp.TimeToStr,): (*NUMBERS, *TIMES),
    (exp.AtTimeZone,): ("date", "timestamp", "time"),
    (exp.Date,): ("date", "timestamp", "text"),
    (exp.BitwiseAnd, exp.BitwiseOr): ("integer",),
    (exp.Bracket,): ("array", "jsonb"),
    (exp.ILike, exp.RegexpLike, exp.RegexpILike, exp.SimilarTo, exp.Lower, exp.Upper): ("text",),
    (exp.Sum, exp.Avg, exp.Neg): (*NUMBERS, "interval", "time"),
    (exp.Abs, exp.Round, exp.Floor, exp.Ceil): NUMBERS,
    (exp.Min, exp.Max): (*NUMBERS, *TIMES, "text", "enum", "array"),
    (exp.JSONExtract, exp.JSONExtractScalar, exp.JSONBExtract, exp.JSONBExtractScalar): ("json", "jsonb"),
    (exp.JSONBContainsTopKey,): ("jsonb",),
    (exp.ArrayContainsAll, exp.ArrayContainedBy): ("array", "jsonb"),
    (exp.ArrayOverlaps, exp.ArraySize, exp.Explode, exp.ArrayToString, exp.ArrayAppend): ("array",),
    (exp.TimestampTrunc,): TIMES,
    (exp.LogicalAnd, exp.LogicalOr): ("boolean",),
}
FAMILIES_BY_OPERATION = {kind: families for kinds, families in OPERANDS.items() for kind in kinds}
FAMILIES_BY_FUNCTION = {
    **{
        f"{family}_{name}": (family,)
        for family in ("json", "jsonb")
        for name in ("typeof", "array_length", "array_elements", "array_elements_text", "each", "each_text", "set")
    },
    "age": ("date", "timestamp"),
    "cardinality": ("array",),
}
# Besides these, everything casts to and from text.
CASTS = (
    {*NUMBERS, "jsonb"},
    {"boolean", "integer", "jsonb"},
    {"json", "jsonb"},
    {"date", "timestamp"},
    {"timestamp", "time"},
    {"time", "interval"},
)
SYMBOLS: dict[type[exp.Expr], str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
TIME_ARITHMETIC = {
    *("date + integer", "integer + date", "date - integer", "date - date", "date - timestamp", "timestamp - date"),
    *("timestamp - timestamp", "time - time", "date + time", "time + date", "timestamp + time", "timestamp - time"),
    *(f"{moment} {symbol} interval" for moment in TIMES for symbol in "+-"),
    *("date - time", "time + timestamp", "interval - time"),
    *(f"interval + {moment}" for moment in TIMES),
    *(f"{span} {symbol} {number}" for span in ("interval", "time") for number in NUMBERS for symbol in "*/"),
    *(f"{number} * {span}" for span in ("interval", "time") for number in NUMBERS),
}


def require(analysis: Analysis, value: Value, families: tuple[str, ...], user: str) -> None:
    if analysis.is_postgres and value.type and value.type.family not in (*families, "other"):
        analysis.breaks.append(f"{user} does not take {value}")


def compare(analysis: Analysis, one: Value, other: Value, user: str = "") -> None:
    """With `user`, the two need only a common type: they are results of one CASE, COALESCE or UNION."""
    if not analysis.is_postgres:
        return
    if one.type and other.type and not comparable(one.type, other.type):
        analysis.breaks.append(f"{user} mixes {one} with {other}" if user else f"{one} cannot be compared with {other}")
    elif not user and (plain := [side for side in (one, other) if side.type and side.type.family == "json"]):
        analysis.breaks.append(f"{plain[0]} cannot be compared: json has no such operator")
    else:
        for text, typed in ((one, other), (other, one)):
            if isinstance(text.constant, str) and not text.type and typed.type:
                check_constant(analysis, text, typed, stored=False)


def require_equality(analysis: Analysis, values: Iterable[Value]) -> None:
    for value in values:
        if analysis.is_postgres and value.type and value.type.family == "json":
            analysis.breaks.append(f"{value} cannot be sorted, grouped or made distinct: json has no such operator")


def require_cast(analysis: Analysis, given: Value, to: SqlType) -> None:
    families = {to.family, given.type.family if given.type else "other"}
    if len(families) > 1 and families.isdisjoint(("text", "other")) and not any(families <= kin for kin in CASTS):
        analysis.breaks.append(f"{given} cannot be cast to {to.name}")


def concatenated(analysis: Analysis, one: Value, other: Value) -> SqlType | None:
    if not analysis.is_postgres:
        return None
    left, right = (side.type.family if side.type else "other" for side in (one, other))
    if {left, right}.isdisjoint(("text", "other", "array", "jsonb", "bytes")):
        analysis.breaks.append(f"there is no operator || for {one} and {other}")
    is_text = [family == "text" or isinstance(side.constant, str) for family, side in ((left, one), (right, other))]
    return SqlType("text", "text") if all(is_text) and "text" in (left, right) else None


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


def arithmetic(analysis: Analysis, symbol: str, one: Value, other: Value) -> SqlType | None:
    if not analysis.is_postgres:
        return None
    left, right = (side.type.family if side.type else "other" for side in (one, other))
    if (left, symbol) == ("jsonb", "-"):
        require(analysis, other, ("text", "integer", "array"), "the operator - of jsonb")
        return one.type
    if "other" in (left, right):
        if not (one.type and other.type):
            for side in (one, other):
                require(analysis, side, (*NUMBERS, *TIMES), f"the operator {symbol}")
        if left in NUMBERS and isinstance(other.constant, str):
            check_constant(analysis, other, one, stored=False)
        return None
    if left in NUMBERS and right in NUMBERS:
        return SqlType("number", max(left, right, key=NUMBERS.index))
    if f"{left} {symbol} {right}" not in TIME_ARITHMETIC:
        analysis.breaks.append(f"there is no operator {symbol} for {one} and {other}")
    elif left in ("date", "timestamp") and right in ("interval", "integer"):
        return one.type if right == "integer" else SqlType("timestamp", "timestamp")
    return None
