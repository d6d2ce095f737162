"""Whether a column takes what a statement writes into it."""

from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Column, Relation
from envclone.compat.sql.checks import failed_checks
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.literals import NUMBER
from envclone.compat.sql.operators import check_constant
from envclone.compat.sql.scope import Value
from envclone.compat.sql.types import assignable

Row = dict[Column, Value | None]
"""None is the keyword DEFAULT."""


def is_default(node: exp.Expr) -> bool:
    name = node.this if isinstance(node, exp.Column) and not node.table else node
    return isinstance(name, exp.Var | exp.Identifier) and not name.args.get("quoted") and name.name.upper() == "DEFAULT"


def store(analysis: Analysis, table: Relation, row: Row, statement: exp.Expr) -> None:
    if analysis.dialect is Dialect.MYSQL and statement.args.get("ignore"):
        lenient = replace(analysis, breaks=[])
        _store(lenient, table, row, statement)
        analysis.breaks += [reason for reason in lenient.breaks if reason.endswith("is generated")]
        analysis.warnings += [f"{reason}; with IGNORE, MySQL changes or skips the row" for reason in lenient.breaks]
    else:
        _store(analysis, table, row, statement)


def _store(analysis: Analysis, table: Relation, row: Row, statement: exp.Expr) -> None:
    inserting = isinstance(statement, exp.Insert)
    replacing = str(statement.args.get("alternative")).upper() == "REPLACE"
    for column in table.columns.values() if inserting else row:
        value, shown = row.get(column), f"column {column.name!r} ({column.place})"
        if value is None:
            if _needs_value(analysis, column) and not _may_be_rowid(analysis, table, column):
                _refuse(analysis, table, f"it gives no value to {shown}, which is NOT NULL and has no default")
        elif column.computed or (column.always_identity and not (inserting and analysis.parsed.overrides_identity)):
            analysis.breaks.append(f"it writes {shown}, which is generated")
        elif value.is_null:
            if column.not_null and not (inserting and column.automatic) and not (replacing and column.has_default):
                _refuse(analysis, table, f"it writes NULL into {shown}, which is NOT NULL")
        else:
            _check_type(analysis, table, column, value)
    for reason in failed_checks(analysis, table, {column: value for column, value in row.items() if value}):
        _refuse(analysis, table, reason)


def _needs_value(analysis: Analysis, column: Column) -> bool:
    # MySQL gives an enum its first label.
    has_first = analysis.dialect is Dialect.MYSQL and column.type and column.type.enumeration
    return column.not_null and not (column.has_default or column.automatic or column.computed or has_first)


def _may_be_rowid(analysis: Analysis, table: Relation, column: Column) -> bool:
    if not analysis.catalog.is_assumed or column is not table.rowid_alias:
        return False
    note = f"column {column.name!r} ({column.place}) is left out, and only SQLite numbers an INTEGER PRIMARY KEY"
    in_sqlite_style = any(token.kind == "placeholder" and token.text[0] in "?:" for token in analysis.statement.tokens)
    (analysis.warnings if in_sqlite_style else analysis.doubts).append(f"{note}; state `-- dialect: sqlite` if it is")
    return True


def _refuse(analysis: Analysis, table: Relation, reason: str) -> None:
    if table.triggers:
        name, place = next(iter(table.triggers.items()))
        analysis.doubts.append(f"{reason}, but trigger {name!r} ({place}) may change the row")
    else:
        analysis.breaks.append(reason)


def _check_type(analysis: Analysis, table: Relation, column: Column, value: Value) -> None:
    if column.type is None:
        return
    target = Value(column.type, column=column)
    if analysis.dialect is Dialect.SQLITE:
        if (table.strict or column.automatic) and not _sqlite_takes(value.constant, column.type.family):
            analysis.breaks.append(f"{value} does not fit {target}")
    elif analysis.is_postgres and value.type and not assignable(value.type, column.type):
        analysis.breaks.append(f"{value} cannot be written into {target}")
    else:
        check_constant(analysis, value, target, stored=True)
        if column.type.has_check and value.constant is not None:
            analysis.doubts.append(f"whether {value} passes the CHECK of the domain of {target} is not modelled")


def _sqlite_takes(constant: str | Decimal | bool | None, family: str) -> bool:
    if constant is None or family in ("text", "other"):
        return True
    if family == "bytes" or (isinstance(constant, str) and not NUMBER.fullmatch(constant)):
        return False
    return family == "float" or Decimal(constant) == Decimal(constant).to_integral_value()
