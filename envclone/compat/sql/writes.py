"""UPDATE, DELETE, MERGE and TRUNCATE, and what INSERT shares with them."""

from dataclasses import replace

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Column, Relation
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expressions import condition, evaluate
from envclone.compat.sql.joins import whole_from
from envclone.compat.sql.names import find_column, find_table, no_column
from envclone.compat.sql.reads import select_list
from envclone.compat.sql.scope import Scope, Source, Value, scope_of
from envclone.compat.sql.storing import Row, is_default, store

EVENTS: dict[type[exp.Expr], set[str]] = {
    exp.Insert: {"INSERT"},
    exp.Update: {"UPDATE"},
    exp.Delete: {"DELETE"},
    exp.Merge: {"INSERT", "UPDATE", "DELETE"},
    exp.TruncateTable: {"TRUNCATE"},
}


def target_of(analysis: Analysis, node: exp.Expr) -> Source:
    """The table that is written. A WITH query of the same name does not hide it."""
    if not isinstance(node, exp.Table) or not isinstance(node.this, exp.Identifier):
        return analysis.not_modelled(node)
    source, alias = find_table(analysis, node), node.args.get("alias")
    _write_to(analysis, source.relation, node)
    return replace(source, alias=analysis.table_key(alias.this if alias else None) or source.alias)


def _write_to(analysis: Analysis, relation: Relation | None, node: exp.Expr) -> None:
    """`node` is the statement that writes, or a part of it."""
    if relation is None:
        return
    if relation.kind == "table":
        write = node if isinstance(node, tuple(EVENTS)) else node.find_ancestor(*EVENTS)
        events = EVENTS[type(write)] | ({"UPDATE"} if write.args.get("conflict") else set()) if write else set()
        analysis.runs += [trigger for trigger in relation.actions.values() if trigger.events & events]
        return
    if relation.kind != "view" or (analysis.dialect is Dialect.SQLITE and not relation.triggers):
        analysis.breaks.append(f"{relation} cannot be written")
    else:
        analysis.doubts.append(f"it writes through {relation}, which is not modelled")


def column_named(analysis: Analysis, target: Source, node: exp.Expr) -> Column | None:
    name, table = analysis.column_key(node), target.relation
    if table and name not in table.columns and (analysis.is_postgres or name not in table.hidden):
        analysis.breaks.append(no_column(name, [target]))
    return table.columns.get(name) if table else None


def assign(analysis: Analysis, node: exp.Expr, targets: Scope, scope: Scope) -> None:
    """The SET list of `node`."""
    row: Row = {}
    for pair in node.expressions:
        if not isinstance(pair, exp.EQ):
            analysis.not_modelled(pair)
            continue
        left, right = pair.this, pair.expression
        names = left.expressions if isinstance(left, exp.Tuple) else [left.unnest()]
        given = right.expressions if isinstance(right, exp.Tuple) and len(names) > 1 else [right]
        values = [None if is_default(one) else evaluate(analysis, one, scope) for one in given]
        for name, value in zip(names, values if len(values) == len(names) else [Value()] * len(names), strict=True):
            if column := _assigned(analysis, name, targets):
                row[column] = value if isinstance(name, exp.Column) else Value()
    for table in (source.relation for source in targets.sources if source.relation):
        store(analysis, table, {one: value for one, value in row.items() if table.columns.get(one.name) is one}, node)


def _assigned(analysis: Analysis, node: exp.Expr, targets: Scope) -> Column | None:
    while isinstance(node, exp.Bracket):
        node = node.this
    if not isinstance(node, exp.Column):
        analysis.not_modelled(node)
        return None
    if analysis.dialect is Dialect.MYSQL:
        return find_column(analysis, node, targets).column
    # To PostgreSQL, SET a.b is a part of column a.
    column = column_named(analysis, targets.sources[0], node.args.get("table") or node)
    return None if node.table else column


def returned(analysis: Analysis, node: exp.Expr, scope: Scope) -> Source:
    clause = node.args.get("returning")
    if clause and analysis.dialect is Dialect.MYSQL:
        analysis.warnings.append("MariaDB has RETURNING, but MySQL does not")
    return select_list(analysis, clause.expressions, scope) if clause else Source()


def check_update_or_delete(analysis: Analysis, node: exp.Update | exp.Delete, outer: Scope) -> Source:
    others = [clause.this] if (clause := node.args.get("from_")) else node.args.get("using") or []
    if not isinstance(node.this, exp.Expr):
        return analysis.not_modelled(node)
    if analysis.dialect is Dialect.MYSQL and (others or node.args.get("tables") or node.this.args.get("joins")):
        analysis.resolved.add(id(node.this.this))  # DELETE FROM t USING ...: an alias.
        targets, others = whole_from(analysis, (others or [node.this])[0], outer), others[1:]
        for source in targets.sources:
            if source.relation and source.relation.body:
                _write_to(analysis, source.relation, node)
    else:
        targets = scope_of(target_of(analysis, node.this))
    scope = Scope(outer)
    scope.add(targets)
    for other in others:
        scope.add(whole_from(analysis, other, outer))
    assign(analysis, node, targets, scope)
    condition(analysis, node.args.get("where"), scope, "WHERE")
    for clause in filter(None, (node.args.get("order"), node.args.get("limit"))):
        evaluate(analysis, clause, scope)
    return returned(analysis, node, scope if analysis.is_postgres else replace(targets, parent=outer))


def check_merge(analysis: Analysis, node: exp.Merge, outer: Scope) -> Source:
    target, incoming = target_of(analysis, node.this), whole_from(analysis, node.args["using"], outer)
    scope = scope_of(target, outer)
    scope.add(incoming)
    condition(analysis, node.args.get("on"), scope, "ON")
    for when in node.args["whens"].expressions:
        action, visible = when.args["then"], scope if when.args.get("matched") or when.args.get("source") else incoming
        condition(analysis, when.args.get("condition"), visible, "WHEN")
        if isinstance(action, exp.Update):
            assign(analysis, action, scope_of(target), visible)
        elif isinstance(action, exp.Insert) and isinstance(action.expression, exp.Tuple):
            names = action.this.expressions if action.this else []
            given = [
                None if is_default(one) else evaluate(analysis, one, visible) for one in action.expression.expressions
            ]
            insert_row(analysis, target, names, given, action)
        elif not isinstance(action, exp.Var):
            analysis.not_modelled(action)
    return returned(analysis, node, scope)


def insert_row(
    analysis: Analysis, target: Source, names: list[exp.Expr], given: list[Value | None] | None, node: exp.Expr
) -> None:
    """`given` is None when the values cannot be counted."""
    if (table := target.relation) is None:
        return
    columns = [column_named(analysis, target, name) for name in names]
    if not names:
        skips_computed = analysis.dialect is Dialect.SQLITE
        columns = [one for one in table.columns.values() if not (one.invisible or (one.computed and skips_computed))]
    if given is None:
        if not names:
            analysis.doubts.append(f"it lists no columns of {table}, and its values cannot be counted")
        given = [Value()] * len(columns)
    # Without a column list, PostgreSQL gives the last columns their defaults.
    may_be_short = not names and (analysis.is_postgres or not given)
    if len(given) > len(columns) or (len(given) < len(columns) and not may_be_short):
        last = columns[-1] if columns and not names else None
        where = f"{table}, the last being {last.name!r} ({last.place})" if last else f"its list for {table}"
        analysis.breaks.append(f"it gives {len(given)} values for the {len(columns)} columns of {where}")
    else:
        store(analysis, table, {column: value for column, value in zip(columns, given, strict=False) if column}, node)


def check_truncate(analysis: Analysis, node: exp.TruncateTable, _: Scope) -> Source:
    for table in node.expressions:
        target_of(analysis, table)
    return Source()
