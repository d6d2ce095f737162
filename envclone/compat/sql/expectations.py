"""Tables that the consumer declares: each column is still there, with a type that fits."""

from envclone.compat.sql.analysis import Findings
from envclone.compat.sql.catalog import Catalog, Column, Relation
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.names import no_column
from envclone.compat.sql.scope import Field, Source
from envclone.compat.sql.types import NUMBERS, SqlType
from envclone.model.suggest import suggest


def check_expected(expected: Relation, catalog: Catalog) -> Findings:
    findings, name = Findings(), (expected.schema, expected.name)
    if expected.schema in ("", "public", "main"):
        name = ("", expected.name)
    found = catalog.find(name)
    maybe = catalog.maybe.get(expected.name.lower()) or catalog.maybe.get("*")
    if doubts := [*expected.doubts, *(found.doubts if found else filter(None, [maybe]))]:
        findings.doubts.append(f"{expected.name!r} is in doubt: {doubts[0]}")
    elif found is None:
        story = next((catalog.gone[key] for key in catalog.candidates(name) if key in catalog.gone), None)
        choices = suggest(expected.name, [one.name for one in catalog.relations.values()])
        findings.breaks.append(f"there is no table {expected.name!r} in {catalog.name}; {story or choices}")
    else:
        findings.used.add(found)
        _check_columns(expected, found, catalog.dialect, findings)
    return findings


def _check_columns(expected: Relation, found: Relation, dialect: Dialect, findings: Findings) -> None:
    for name, column in expected.columns.items():
        if (other := found.columns.get(name)) is None:
            findings.breaks.append(no_column(name, [Source([Field(one) for one in found.columns], relation=found)]))
            continue
        shown = f"column {name!r} ({other.place})"
        if column.type and other.type:
            change = f"{shown} is {other.type.name}, and {column.type.name} is expected ({column.place})"
            if why := _misfit(column.type, other.type, dialect):
                findings.breaks.append(f"{change}: {why}")
            elif column.type.name != other.type.name:
                findings.warnings.append(change)
        elif column.type and expected.kind == "table":
            findings.doubts.append(f"the type of {shown} is not known")
        if column.not_null and not other.not_null and found.kind == "table":
            findings.warnings.append(f"{shown} may now be NULL")
    for name, other in found.columns.items():
        if _is_required(other) and not (name in expected.columns and _is_required(expected.columns[name])):
            findings.warnings.append(
                f"an INSERT now needs column {name!r} ({other.place}): it is NOT NULL, with no default"
            )


def _is_required(column: Column) -> bool:
    return column.not_null and not (column.has_default or column.automatic or column.computed)


def _misfit(old: SqlType, new: SqlType, dialect: Dialect) -> str | None:
    """Why `new` cannot hold every value of `old`."""
    if old.element and new.element:
        return _misfit(old.element, new.element, dialect)
    if old.enumeration and new.enumeration:
        lost = [label for label in old.enumeration.labels if label not in new.enumeration.labels]
        return f"the enum ({new.enumeration.place}) lacks {lost[0]!r}" if lost else None
    widened = (old.family, new.family) in (
        ("integer", "decimal"),
        ("enum", "text"),
        ("json", "jsonb"),
        ("jsonb", "json"),
    )
    if not widened and (
        old.family != new.family or (old.family == "other" and old.name != new.name and dialect is not Dialect.SQLITE)
    ):
        return "it is another kind of value"
    if old.bounds and new.bounds and not (new.bounds[0] <= old.bounds[0] and old.bounds[1] <= new.bounds[1]):
        return "its range is smaller"
    if (
        old.family == "float"
        and dialect is not Dialect.SQLITE
        and _is_single(new, dialect)
        and not _is_single(old, dialect)
    ):
        return "it has fewer digits"
    if new.length is None:
        return None
    length = len(str(old.bounds[1])) if old.bounds else old.length
    if old.enumeration:
        length = max(map(len, old.enumeration.labels), default=0)
    if length is None or new.length - new.scale < length - old.scale or new.scale < old.scale:
        return "it has fewer digits" if new.family in NUMBERS else "it is shorter"
    return None


def _is_single(kind: SqlType, dialect: Dialect) -> bool:
    return kind.name in (("float",) if dialect is Dialect.MYSQL else ("real", "float4"))
