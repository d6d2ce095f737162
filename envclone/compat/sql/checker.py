"""The checker of SQL: left is a consumer's queries, or the tables that it expects, and right the producer's DDL."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from envclone.compat.limits import MOST_REASONS, Budget, Undecided
from envclone.compat.result import Compatibility
from envclone.compat.side import Side
from envclone.compat.sql.analysis import Findings
from envclone.compat.sql.bodies import Bodies
from envclone.compat.sql.catalog import Catalog, Relation
from envclone.compat.sql.ddl import apply
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expectations import check_expected
from envclone.compat.sql.queries import analyse
from envclone.compat.sql.sides import SqlSide, dialects_of
from envclone.compat.sql.statements import DDL_VERBS, QUERY_VERBS, SESSION_VERBS, Statement
from envclone.model.errors import InputError


def validate(side: Side) -> None:
    read = side.loaded(SqlSide)
    read.readable(read.likely)


def compare(left: Side, right: Side, strict: bool) -> Compatibility:
    consumer, producer, budget = left.loaded(SqlSide), right.loaded(SqlSide), Budget()
    dialect, *others = dialects_of(consumer, producer)
    result = _compare_for(dialect, consumer, producer, budget, is_assumed=Dialect.SQLITE in others)
    for other in reversed(others) if result.verdict != "compatible" else ():
        with suppress(InputError, Undecided):
            if _compare_for(other, consumer, producer, budget, is_assumed=False).verdict == "compatible":
                note = f"the engine is taken to be {dialect.engine}; for {other.engine}, where this is compatible"
                return replace(result, warnings=(*result.warnings, f"{note}, add a line `-- dialect: {other}`"))
    return result


def _compare_for(
    dialect: Dialect, consumer: SqlSide, producer: SqlSide, budget: Budget, is_assumed: bool
) -> Compatibility:
    statements, catalog = consumer.statements(dialect), producer.catalog(dialect, is_assumed, budget)
    if not catalog.relations and not catalog.gone and not catalog.maybe:
        swapped = any(one.verb == "CREATE" for one in statements)
        hint = "; the sides look swapped: left is the queries, and right the DDL" if swapped else ""
        raise Undecided(f"{producer.name} declares no table{hint}")
    found = list(_check_queries(statements, catalog.for_client(budget)))
    if any(one.verb in DDL_VERBS and not _is_temporary(one) for one in statements):
        found += _check_declared(consumer, consumer.catalog(dialect, False, budget), catalog)
    return _verdict(found, consumer.name)


def _check_queries(statements: list[Statement], catalog: Catalog) -> Iterator[tuple[Statement, Findings]]:
    changes = [index for index, one in enumerate(statements) if one.verb in DDL_VERBS - {"CREATE"}]
    declaring = {one.script.name for one in statements if one.verb == "CREATE" and not _is_temporary(one)}
    views: dict[Relation, Findings] = {}
    bodies = Bodies(catalog, views)
    for index, statement in enumerate(statements):
        is_migration = declaring and (statement.script.is_versioned or statement.script.name in declaring)
        if statement.verb in QUERY_VERBS:
            # A migration's own write is for the tables as they were at that point.
            if not (is_migration and statement.verb != "SELECT" and changes and index < changes[-1]):
                found = analyse(statement, catalog, views)[0]
                found.doubts += bodies.doubts(found)
                yield statement, found
        elif statement.verb in SESSION_VERBS and any(token.key in ("SELECT", "INTO") for token in statement.tokens):
            yield statement, Findings(doubts=[f"a query within a {statement.verb} statement is not modelled"])
        elif _is_temporary(statement) or statement.verb in ("SET", "USE"):
            apply(statement, catalog)
            created = [one for one in catalog.relations.values() if one.statement is statement]
            yield statement, Findings(doubts=[doubt for one in created for doubt in one.doubts])
        elif not (is_migration or statement.verb in SESSION_VERBS | DDL_VERBS or statement.tokens[0].kind == "meta"):
            yield statement, Findings(doubts=[f"a {statement.verb} statement is not modelled"])


def _is_temporary(statement: Statement) -> bool:
    return statement.verb == "CREATE" and any(token.key in ("TEMP", "TEMPORARY") for token in statement.tokens[1:4])


def _check_declared(consumer: SqlSide, declared: Catalog, catalog: Catalog) -> Iterator[tuple[Statement, Findings]]:
    for relation in declared.relations.values():
        yield relation.statement, check_expected(relation, catalog)
    first = next(one for one in consumer.statements(declared.dialect) if one.verb in DDL_VERBS)
    yield first, Findings(doubts=list(declared.maybe.values()))


def _verdict(found: list[tuple[Statement, Findings]], name: str) -> Compatibility:
    def listed(kind: str) -> tuple[str, ...]:
        reasons = (f"{statement.place}: {text}" for statement, findings in found for text in getattr(findings, kind))
        return tuple(dict.fromkeys(reasons))[:MOST_REASONS]

    warnings = listed("warnings")
    if broken := next((statement for statement, findings in found if findings.breaks), None):
        return Compatibility("incompatible", {"query": broken.text}, listed("breaks"), warnings)
    if doubts := listed("doubts"):
        return Compatibility("unknown", None, doubts, warnings)
    if not any(findings.used for _, findings in found):
        raise Undecided(f"{name} holds no query that uses a table")
    return Compatibility("compatible", warnings=warnings)
