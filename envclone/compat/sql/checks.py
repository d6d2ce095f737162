"""CHECK constraints, held against a row's constants."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Column, Relation
from envclone.compat.sql.cursor import Unreadable
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expressions import constant_of
from envclone.compat.sql.literals import NUMBER
from envclone.compat.sql.parsing import parse
from envclone.compat.sql.scope import Value
from envclone.compat.sql.types import NUMBERS

COMPARISONS: dict[type[exp.Expr], Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
}


def failed_checks(analysis: Analysis, table: Relation, row: dict[Column, Value]) -> Iterator[str]:
    known = {column: value for column, value in row.items() if value.is_null or value.constant is not None}
    for check in table.constraints:
        if check.kind != "check" or not check.columns or not known.keys() >= set(check.columns.values()):
            continue
        values = {name: _stored(known[column], column) for name, column in check.columns.items()}
        given = ", ".join(
            f"{one.name} = {'NULL' if known[one].is_null else known[one]}" for one in check.columns.values()
        )
        try:
            if _result(analysis, parse(check.condition, analysis.dialect).tree, values) is False:
                yield f"{given} fails the CHECK at {check.place}"
        except Unreadable:
            analysis.doubts.append(f"whether {given} passes the CHECK at {check.place} is not modelled")


def _stored(value: Value, column: Column) -> object:
    family = column.type.family if column.type else "other"
    if isinstance(value.constant, str) and family in NUMBERS and NUMBER.fullmatch(value.constant):
        return Decimal(value.constant)
    if isinstance(value.constant, Decimal) and family == "text":
        return str(value.constant)
    return value.constant


def _result(analysis: Analysis, node: exp.Expr, values: dict[str, object]) -> object:
    """None is NULL."""

    def of(part: exp.Expr) -> object:
        return _result(analysis, part, values)

    if (constant := constant_of(node)) is not None:
        return constant.constant
    if isinstance(node, exp.Column) and analysis.column_key(node) in values:
        return values[analysis.column_key(node)]
    if isinstance(node, exp.Paren | exp.Cast | exp.Any):
        return of(node.this)
    if isinstance(node, exp.Introducer):
        return of(node.expression)
    if isinstance(node, exp.Array):
        return [of(item) for item in node.expressions]
    if isinstance(node, exp.And | exp.Or):
        return _folded([of(node.this), of(node.expression)], decisive=isinstance(node, exp.Or))
    if isinstance(node, exp.Not):
        return None if (inner := of(node.this)) is None else not inner
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
        return (of(node.this) is None) != bool(node.args.get("negate"))
    is_length = isinstance(node, exp.Anonymous) and node.name.lower() in ("length", "char_length", "character_length")
    measured = node.this if isinstance(node, exp.Length) else next(iter(node.expressions), None) if is_length else None
    if measured and isinstance(text := of(measured), str | None):
        return None if text is None else Decimal(len(text))
    if isinstance(node, exp.Between):
        ends = [(operator.ge, node.args["low"]), (operator.le, node.args["high"])]
        return _folded([_compared(analysis, test, of(node.this), of(end)) for test, end in ends], decisive=False)
    if test := operator.eq if isinstance(node, exp.In) and node.expressions else COMPARISONS.get(type(node)):
        others = [of(item) for item in node.expressions] if isinstance(node, exp.In) else of(node.expression)
        listed = others if isinstance(others, list) else [others]
        return _folded([_compared(analysis, test, of(node.this), other) for other in listed], decisive=True)
    raise Unreadable


def _compared(analysis: Analysis, test: Callable[[Any, Any], bool], one: object, other: object) -> bool | None:
    if one is None or other is None:
        return None
    if isinstance(one, str) and isinstance(other, str) and test in (operator.eq, operator.ne):
        return test(one.lower(), other.lower()) if analysis.dialect is Dialect.MYSQL else test(one, other)
    if isinstance(one, Decimal | bool) and isinstance(other, Decimal | bool):
        return test(one, other)
    raise Unreadable


def _folded(results: list[object], decisive: bool) -> bool | None:
    if any(result is not None and bool(result) is decisive for result in results):
        return decisive
    return None if None in results else not decisive
