"""The FROM clause: tables, subqueries, functions, and how joins merge their columns."""

from dataclasses import replace

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.calls import called_name, visible_routines
from envclone.compat.sql.catalog import Relation
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expressions import condition, evaluate
from envclone.compat.sql.names import find_table, no_column, source_of
from envclone.compat.sql.operators import compare, require
from envclone.compat.sql.scope import Field, Scope, Source, Value, scope_of
from envclone.compat.sql.signatures import is_opaque

SQLITE_JSON = ("key", "value", "type", "atom", "id", "parent", "fullkey", "path")
ONE_COLUMN = (
    "generate_series", "string_to_table", "regexp_split_to_table",
    "generate_subscripts", "json_object_keys", "jsonb_object_keys", "jsonb_path_query",
)  # fmt: skip
FUNCTION_COLUMNS = {
    f"{prefix}_{name}{suffix}": columns
    for prefix in ("json", "jsonb")
    for name, columns in (("each", ("key", "value")), ("array_elements", ("value",)))
    for suffix in ("", "_text")
}


def read_from(
    analysis: Analysis, first: exp.Expr, joins: list[exp.Join], outer: Scope, lateral: Scope | None = None
) -> tuple[Scope, list[exp.Expr]]:
    """Also returns SQLite's ON conditions, which may name later tables and the select list's aliases."""
    earlier, postponed = Scope(lateral or outer), list[exp.Expr]()
    group = _item(analysis, first, outer, earlier)
    for join in [*(first.args.get("joins") or []), *joins] if not isinstance(first, exp.Select) else joins:
        visible = Scope(earlier.parent, [*earlier.sources, *group.sources], [*earlier.fields, *group.fields])
        right = _item(analysis, join.this, outer, visible)
        if join.this.args.get("joins"):
            right, _ = read_from(analysis, join.this, [], outer, visible)
        if not any(join.args.get(key) for key in ("on", "using", "kind", "side", "method")):
            # A comma binds less tightly than JOIN. MySQL's JOIN without ON looks the same.
            earlier.add(group)
            group = right
            continue
        group = _joined(analysis, group, right, join)
        if analysis.dialect is Dialect.SQLITE:
            postponed += filter(None, [join.args.get("on")])
        else:
            condition(
                analysis, join.args.get("on"), replace(group, parent=outer if analysis.is_postgres else earlier), "ON"
            )
    earlier.add(group)
    return replace(earlier, parent=outer), postponed


def whole_from(analysis: Analysis, first: exp.Expr, outer: Scope, lateral: Scope | None = None) -> Scope:
    scope, postponed = read_from(analysis, first, [], outer, lateral)
    for node in postponed:
        condition(analysis, node, scope, "ON")
    return scope


def _joined(analysis: Analysis, left: Scope, right: Scope, join: exp.Join) -> Scope:
    names = [analysis.column_key(one) for one in join.args.get("using") or []]
    if join.method == "NATURAL":
        names = [one.name for one in left.fields if any(other.name == one.name for other in right.fields)]
    merged = []
    for name in dict.fromkeys(names):
        one, other = (_shared(analysis, name, side) for side in (left, right))
        compare(analysis, one.value, other.value)
        merged.append(one)
    dropped = [one for one in left.fields if one in merged] + [one for one in right.fields if one.name in names]
    fields = [*merged, *(one for one in (*left.fields, *right.fields) if one not in dropped)]
    return Scope(None, [*left.sources, *right.sources], fields)


def _shared(analysis: Analysis, name: str, side: Scope) -> Field:
    found = [one for one in side.fields if one.name == name]
    if len(found) > 1 and analysis.dialect is not Dialect.SQLITE:
        analysis.breaks.append(f"the joined column {name!r} is ambiguous among {', '.join(map(str, side.sources))}")
    elif not found and all(source.unlisted is None for source in side.sources):
        analysis.breaks.append(f"in USING, {no_column(name, side.sources)}")
    elif not found:
        analysis.doubts += filter(None, (source.unlisted for source in side.sources))
    analysis.used.update(one.value.column for one in found if one.value.column)
    return found[0] if found else Field(name)


def _item(analysis: Analysis, node: exp.Expr, outer: Scope, lateral: Scope) -> Scope:
    inner = node.this
    if isinstance(node, exp.Subquery) and (isinstance(inner, (exp.Table, exp.Subquery))):
        scope = whole_from(analysis, inner, outer, lateral)
        if not node.alias:
            return scope
        source = Source(
            scope.fields, unlisted=next((one.unlisted for one in scope.sources if one.unlisted is not None), None)
        )
    elif isinstance(node, exp.Table) and isinstance(inner, exp.Identifier):
        ctes = [level.ctes for level in outer.outward() if not node.db and analysis.table_key(inner) in level.ctes]
        source = ctes[0][analysis.table_key(inner)] if ctes else find_table(analysis, node)
    elif isinstance(node, exp.Subquery | exp.Values):
        source = derived(analysis.query(node, outer))
    elif isinstance(node, exp.Lateral) and isinstance(inner, exp.Subquery):
        source = derived(analysis.query(inner, lateral))
    elif isinstance(node, exp.Unnest):
        source = _unnested(analysis, node, lateral)
    elif isinstance(node, exp.Table | exp.Lateral) and isinstance(inner, exp.Unnest):
        source = _unnested(analysis, inner, lateral, node)
    elif isinstance(node, exp.Table | exp.Lateral) and isinstance(inner, exp.Func | exp.Dot):
        source = _function(analysis, node, inner.expression if isinstance(inner, exp.Dot) else inner, lateral)
    elif isinstance(inner, exp.Placeholder):
        analysis.doubts.append("a placeholder stands for a table")
        source = Source(unlisted="")
    else:
        source = analysis.not_modelled(node)
    return scope_of(aliased(analysis, source, node.args.get("alias")))


def derived(output: Source) -> Source:
    """Outside its query, a constant is a column like any other."""
    fields = [Field(one.name, Value(one.value.type, column=one.value.column)) for one in output.fields]
    return Source(fields, unlisted=output.unlisted)


def aliased(analysis: Analysis, source: Source, alias: exp.Expr | None) -> Source:
    names = [analysis.column_key(one) for one in alias.columns] if isinstance(alias, exp.TableAlias) else []
    if (
        source.unlisted is None
        and names
        and (len(names) > len(source.fields) or (not analysis.is_postgres and len(names) < len(source.fields)))
    ):
        analysis.breaks.append(f"{len(names)} names are given to the {len(source.fields)} columns of {source}")
    values = [one.value for one in source.fields] + [Value()] * len(names)
    names += [one.name for one in source.fields[len(names) :]]
    fields = [Field(name, value) for name, value in zip(names, values, strict=False)]
    return replace(source, fields=fields, alias=analysis.table_key(alias.this if alias else None) or source.alias)


def _unnested(analysis: Analysis, call: exp.Unnest, scope: Scope, holder: exp.Expr | None = None) -> Source:
    alias = (holder or call).args.get("alias") or call.args.get("alias")
    name = (analysis.table_key(alias.this) if alias else "") or "unnest"
    arrays = [evaluate(analysis, one, scope) for one in call.expressions]
    for array in arrays:
        require(analysis, array, ("array",), "UNNEST")
    fields = [Field(name, Value(array.type.element if array.type else None)) for array in arrays]
    if offset := call.args.get("offset"):
        fields.append(Field(analysis.column_key(offset) if isinstance(offset, exp.Expr) else "ordinality"))
    if any(array.type and array.type.element and array.type.element.family == "other" for array in arrays):
        return Source([], name, unlisted="the columns that unnest() gives are not known")
    return aliased(analysis, Source(fields, name), alias)


def _function(analysis: Analysis, node: exp.Expr, call: exp.Expr, scope: Scope) -> Source:
    result = evaluate(analysis, call, scope)
    is_known = isinstance(call, exp.Func) and not isinstance(call, exp.Anonymous)
    name = call.sql_name().lower() if isinstance(call, exp.Func) and is_known else called_name(analysis, call)
    alias, overloads = node.args.get("alias"), [] if is_known else visible_routines(analysis, call)
    fitting = [one for one in overloads if one.signature and one.signature.bind([""] * len(call.expressions))]
    routine = candidates[0] if len(candidates := fitting or overloads) == 1 else None
    if routine and isinstance(routine.returns, Relation):
        return source_of(analysis, routine.returns, name)
    if routine and isinstance(routine.returns, dict):
        fields = [Field(label, Value(column.type, column=column)) for label, column in routine.returns.items()]
    elif analysis.dialect is Dialect.SQLITE and name in ("json_each", "json_tree"):
        fields = [Field(label) for label in SQLITE_JSON]
    elif name in ONE_COLUMN or (result.type and not is_opaque(result.type) and name not in FUNCTION_COLUMNS):
        own = "value" if analysis.dialect is Dialect.SQLITE else analysis.table_key(alias.this if alias else None)
        fields = [Field(own or name, result)]
    elif name in FUNCTION_COLUMNS:
        fields = [Field(label, result) for label in FUNCTION_COLUMNS[name]]
    elif isinstance(call, exp.JSONTable):
        fields = [Field(analysis.column_key(one.this)) for one in call.find_all(exp.JSONColumnDef) if one.this]
    elif alias and alias.columns and isinstance(alias.columns[0], exp.ColumnDef):
        fields = [Field("") for _ in alias.columns]
    else:
        return Source([], name, unlisted=f"the columns that {name}() gives are not known")
    return Source([*fields, *([Field("ordinality")] if node.args.get("ordinality") else [])], name)
