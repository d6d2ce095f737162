"""INSERT, with ON CONFLICT and ON DUPLICATE KEY."""

from dataclasses import replace

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Constraint, Relation
from envclone.compat.sql.cursor import Unreadable
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expressions import condition, evaluate
from envclone.compat.sql.joins import aliased, read_from
from envclone.compat.sql.parsing import parse
from envclone.compat.sql.reads import value_rows
from envclone.compat.sql.scope import Scope, Source, Value, scope_of
from envclone.compat.sql.storing import is_default
from envclone.compat.sql.writes import assign, column_named, insert_row, returned, target_of
from envclone.model.suggest import suggest


def check_insert(analysis: Analysis, node: exp.Insert, outer: Scope) -> Source:
    table, names = (node.this.this, node.this.expressions) if isinstance(node.this, exp.Schema) else (node.this, [])
    names = names or (alias.columns if (alias := table.args.get("alias")) else [])
    target, rows = target_of(analysis, table), node.expression or node.args.get("source")
    scope = scope_of(target, outer)
    if isinstance(rows, exp.Values):
        visible = scope if analysis.dialect is Dialect.MYSQL else outer
        for written, row in zip(rows.expressions, value_rows(analysis, rows, visible), strict=True):
            defaults = {index for index, item in enumerate(written.expressions) if is_default(item)}
            given = [None if index in defaults else one.value for index, one in enumerate(row.fields)]
            insert_row(analysis, target, names, given if row.unlisted is None else None, node)
    elif rows:
        output = analysis.query(rows, outer)
        analysis.doubts += filter(None, [output.unlisted])
        values: list[Value | None] = [one.value for one in output.fields]
        insert_row(analysis, target, names, values if output.unlisted is None else None, node)
    elif node.args.get("default"):
        insert_row(analysis, target, names, [], node)
    else:
        analysis.doubts.append("it has no VALUES and no query")
    if conflict := node.args.get("conflict"):
        _check_conflict(analysis, conflict, target, _update_scope(analysis, target, rows, outer))
    return returned(analysis, node, scope)


def _update_scope(analysis: Analysis, target: Source, rows: exp.Expr | None, outer: Scope) -> Scope:
    scope, proposed = scope_of(target, outer), replace(target, fields=[replace(one) for one in target.fields])
    if analysis.dialect is not Dialect.MYSQL:
        scope.sources.append(replace(proposed, alias="excluded"))
        scope.fields += proposed.fields if analysis.is_postgres else []
    elif isinstance(rows, exp.Values) and (alias := rows.args.get("alias")):
        named = aliased(analysis, Source(unlisted="") if alias.columns else proposed, alias)
        scope.parent = scope_of(replace(named, unlisted=target.unlisted), outer)
    elif isinstance(rows, exp.Select) and (clause := rows.args.get("from_")):
        scope.add(read_from(analysis, clause.this, rows.args.get("joins") or [], outer)[0])
    return scope


def _check_conflict(analysis: Analysis, conflict: exp.OnConflict, target: Source, scope: Scope) -> None:
    own = scope_of(target)
    keys = [one.this if isinstance(one, exp.Ordered) else one for one in conflict.args.get("conflict_keys") or []]
    for key in keys:
        evaluate(analysis, key, own)
    condition(analysis, conflict.args.get("index_predicate"), own, "WHERE")
    if target.relation and (label := conflict.args.get("constraint")):
        _require_constraint(analysis, target.relation, analysis.column_key(label))
    elif target.relation and keys:
        _require_key(analysis, target.relation, keys, conflict.args.get("index_predicate"))
    assign(analysis, conflict, own, scope)
    condition(analysis, conflict.args.get("where"), scope, "WHERE")
    for call in conflict.find_all(exp.Anonymous):
        if call.name.upper() == "VALUES" and call.expressions:
            column_named(analysis, target, call.expressions[0])


def _require_constraint(analysis: Analysis, table: Relation, name: str) -> None:
    names = [one.name for one in table.constraints if one.kind != "check" and not one.is_index]
    if name not in names:
        dropped = [f"it was dropped at {place}" for one, place in table.gone_keys if one.name == name]
        analysis.breaks.append(f"{table} has no unique constraint {name!r}; {[*dropped, suggest(name, names)][0]}")


def _require_key(analysis: Analysis, table: Relation, keys: list[exp.Expr], predicate: exp.Expr | None) -> None:
    names = [analysis.column_key(one) for key in keys for one in key.find_all(exp.Column)]
    if not table.columns.keys() >= set(names):
        return
    wanted = {table.columns[name] for name in names}
    computed = [key for key in keys if not isinstance(key, exp.Column | exp.Collate)]

    def matches(key: Constraint) -> bool:
        return (
            key.kind in ("primary", "unique")
            and set(key.columns.values()) == wanted
            and len(key.expressions) == len(computed)
        )

    found = [key for key in table.constraints if matches(key)]
    usable = [key for key in found if not key.deferrable and (predicate or not key.condition)]
    shown = f"ON CONFLICT ({', '.join(names)})"
    if not usable:
        stories = [f"the one at {key.place} is {'deferrable' if key.deferrable else 'partial'}" for key in found]
        stories += [f"it was dropped at {place}" for key, place in table.gone_keys if matches(key)]
        reason = f"{shown} needs a unique constraint on just those columns, and {table} has none that serves"
        analysis.breaks.append(": ".join([reason, *stories[:1]]))
    elif not any(_says_the_same(analysis, key, computed, predicate) for key in usable):
        analysis.doubts.append(
            f"whether {shown} matches the expression or the WHERE of the index at {usable[0].place} is not modelled"
        )


def _says_the_same(analysis: Analysis, key: Constraint, computed: list[exp.Expr], predicate: exp.Expr | None) -> bool:
    try:
        parts = {_shape(parse(tokens, analysis.dialect).tree) for tokens in key.expressions}
        where = _shape(parse(key.condition, analysis.dialect).tree) if key.condition else None
    except Unreadable:
        return False
    return parts == set(map(_shape, computed)) and (
        where is None or (predicate is not None and where == _shape(predicate.this))
    )


def _shape(node: exp.Expr) -> tuple[object, ...]:
    """Equal for two expressions that differ only in the brackets, casts and quotes that pg_dump adds."""
    while isinstance(node, exp.Paren | exp.Cast):
        node = node.this
    if isinstance(node, exp.Column):
        return (node.name.lower(),)
    words = [(key, part) for key, part in sorted(node.args.items()) if part and isinstance(part, str | bool)]
    return (node.key, *words, *map(_shape, node.iter_expressions()))
