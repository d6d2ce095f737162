"""SELECT, VALUES, set operations and WITH."""

from dataclasses import replace

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.calls import called_name
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.expressions import common, condition, evaluate, origins
from envclone.compat.sql.grouping import check_grouping
from envclone.compat.sql.joins import aliased, derived, read_from
from envclone.compat.sql.names import find_source
from envclone.compat.sql.operators import require_equality
from envclone.compat.sql.scope import Field, Scope, Source, scope_of

STEPS_PER_FIELD = 5
HANDLED = {"with_", "from_", "joins", "expressions", "where", "group", "having", "order", "distinct", "locks", "hint"}


def with_ctes(analysis: Analysis, node: exp.Expr, outer: Scope) -> Scope:
    if not (clause := node.args.get("with_")):
        return outer
    scope = Scope(outer)
    for cte in clause.expressions:
        name, body = analysis.table_key(cte.args["alias"].this), cte.this
        if isinstance(body, exp.SetOperation) and (clause.recursive or analysis.dialect is Dialect.SQLITE):
            start = body
            while isinstance(start, exp.SetOperation):
                start = start.this
            scope.ctes[name] = aliased(analysis, derived(analysis.query(start, scope)), cte.args["alias"])
        scope.ctes[name] = aliased(analysis, derived(analysis.query(body, scope)), cte.args["alias"])
    return scope


def check_select(analysis: Analysis, node: exp.Select, outer: Scope) -> Source:
    scope, postponed = Scope(outer), list[exp.Expr]()
    if clause := node.args.get("from_"):
        scope, postponed = read_from(analysis, clause.this, node.args.get("joins") or [], outer)
    output = select_list(analysis, node.expressions, scope)
    named = [one for one in output.fields if not one.value.column or one.value.column.name != one.name]
    late = scope if analysis.is_postgres else replace(scope, aliases=named)
    for part in [*postponed, node.args.get("where")]:
        condition(analysis, part, late if analysis.dialect is Dialect.SQLITE else scope, "WHERE")
    if group := node.args.get("group"):
        for term in group.iter_expressions():
            _sort_term(analysis, term, output, late, prefers_output=False)
    condition(
        analysis,
        node.args.get("having"),
        _preferring(output, late) if analysis.dialect is Dialect.MYSQL else late,
        "HAVING",
    )
    distinct = node.args.get("distinct")
    if distinct and not distinct.args.get("on"):
        require_equality(analysis, (one.value for one in output.fields))
    for term in distinct.args["on"].expressions if distinct and distinct.args.get("on") else ():
        _sort_term(analysis, term, output, late, prefers_output=True)
    _order(analysis, node, output, late)
    for child in node.iter_expressions():
        if child.arg_key not in HANDLED:
            evaluate(analysis, child, late)
    check_grouping(analysis, node, output, scope)
    return output


def _preferring(output: Source, scope: Scope) -> Scope:
    return Scope(scope, fields=list({one.name: one for one in output.fields}.values()))


def select_list(analysis: Analysis, items: list[exp.Expr], scope: Scope) -> Source:
    output = Source()
    for item in items:
        if isinstance(item, exp.Star) or (isinstance(item, exp.Column) and item.is_star):
            sources = [find_source(analysis, item, scope)] if isinstance(item, exp.Column) else scope.sources
            fields = (sources[0] if isinstance(item, exp.Column) else Source(scope.fields)).starred
            analysis.used.update(one.value.column for one in fields if one.value.column)
            analysis.spend(len(fields) * STEPS_PER_FIELD)
            output.fields += [replace(one) for one in fields]
            if item.parent is analysis.parsed.tree:
                lost = [part for one in sources if one.relation for part in one.relation.gone.items()]
                analysis.warnings += [f"* no longer gives column {name!r}: {story}" for name, story in lost[-1:]]
            output.unlisted = next((one.unlisted for one in sources if one.unlisted is not None), output.unlisted)
        else:
            output.fields.append(Field(_output_name(analysis, item), evaluate(analysis, item, scope)))
            if isinstance(item, exp.Dot) and item.is_star:
                output.unlisted = "the columns of a composite value are not known"
    return output


def _output_name(analysis: Analysis, node: exp.Expr) -> str:
    if isinstance(node, exp.Alias):
        return analysis.column_key(node.args["alias"])
    if isinstance(node, exp.Column):
        return analysis.column_key(node)
    if isinstance(node, exp.Paren):
        return _output_name(analysis, node.this)
    if not analysis.is_postgres:
        return "?column?"
    if isinstance(node, exp.Cast | exp.Window | exp.Filter | exp.Subquery | exp.Bracket | exp.WithinGroup | exp.Dot):
        return _output_name(analysis, node.expression if isinstance(node, exp.Dot) else node.this)
    if isinstance(node, exp.Select) and node.expressions:
        return _output_name(analysis, node.expressions[0])
    if isinstance(node, exp.Identifier):
        return analysis.column_key(node)
    if isinstance(node, exp.Anonymous):
        return called_name(analysis, node)
    if isinstance(node, exp.Func) and "start" in node.meta:
        return analysis.parsed.text[node.meta["start"] : node.meta["end"] + 1].lower()
    return node.sql_name().lower() if isinstance(node, exp.Func) else "?column?"


def _order(analysis: Analysis, node: exp.Expr, output: Source, scope: Scope) -> None:
    for term in node.args["order"].expressions if node.args.get("order") else ():
        _sort_term(analysis, term.this, output, scope, prefers_output=True)


def _sort_term(analysis: Analysis, term: exp.Expr, output: Source, scope: Scope, prefers_output: bool) -> None:
    if isinstance(term, exp.Literal) and term.is_int:
        if output.unlisted is None and not 0 < int(term.name[:9]) <= len(output.fields):
            analysis.breaks.append(
                f"position {term.name} is not among the {len(output.fields)} columns{origins(output.fields)}"
            )
        return
    if isinstance(term, exp.Column) and not term.table:
        name = analysis.column_key(term)
        found = [one for one in output.fields if one.name == name]
        inputs = sum(one.name == name for one in scope.fields)
        if analysis.dialect is Dialect.SQLITE and found and not (prefers_output and _is_label(analysis, term, name)):
            found = []
        if found and (prefers_output or inputs != 1):
            if len({id(one.value) for one in found}) > 1 and analysis.dialect is not Dialect.SQLITE:
                places = " and ".join(one.value.column.place for one in found if one.value.column)
                analysis.breaks.append(f"column {name!r} is ambiguous: the select list has it twice ({places})")
            require_equality(analysis, [found[0].value])
            return
    require_equality(analysis, [evaluate(analysis, term, scope)])


def _is_label(analysis: Analysis, term: exp.Expr, name: str) -> bool:
    """SQLite's ORDER BY sees only the names that AS or a star gives."""
    select = term.find_ancestor(exp.Select, exp.SetOperation)
    if not isinstance(select, exp.Select):
        return True
    return any(
        item.is_star or (isinstance(item, exp.Alias) and item.alias.lower() == name) for item in select.expressions
    )


def check_set_operation(analysis: Analysis, node: exp.SetOperation, outer: Scope) -> Source:
    parts, first = [], node.this
    parts.append(node.expression)
    while isinstance(first, exp.SetOperation) and not first.args.get("with_") and not first.args.get("order"):
        parts.append(first.expression)
        first = first.this
    outputs = [analysis.query(part, outer) for part in (first, *reversed(parts))]
    output = _stacked(analysis, outputs, node.key.upper())
    if node.args.get("distinct"):
        require_equality(analysis, (one.value for one in output.fields))
    # SQLite looks for an ORDER BY name in every part.
    others = [one for part in outputs for one in part.fields] if analysis.dialect is Dialect.SQLITE else []
    others += [Field(one.value.column.name) for one in others if one.value.column]
    _order(analysis, node, output, replace(scope_of(output, outer), aliases=others))
    _limits(analysis, node, outer)
    return output


def check_parenthesised(analysis: Analysis, node: exp.Subquery, outer: Scope) -> Source:
    output = analysis.query(node.this, outer)
    _order(analysis, node, output, scope_of(output, outer))
    _limits(analysis, node, outer)
    return output


def _limits(analysis: Analysis, node: exp.Expr, scope: Scope) -> None:
    for clause in filter(None, (node.args.get("limit"), node.args.get("offset"))):
        evaluate(analysis, clause, scope)


def value_rows(analysis: Analysis, node: exp.Values, scope: Scope) -> list[Source]:
    rows = []
    for row in node.expressions:
        items = row.expressions if isinstance(row, exp.Tuple | exp.Anonymous) else [row]
        if (
            len(items) == 1
            and isinstance(items[0], exp.Anonymous)
            and items[0].name.upper() == "ROW"
            and not analysis.is_postgres
        ):
            items = items[0].expressions
        if len(items) == 1 and isinstance(items[0], exp.Placeholder) and items[0].name == "row":
            rows.append(Source(unlisted=""))
        else:
            names = [
                f"column_{index}" if analysis.dialect is Dialect.MYSQL else f"column{index + 1}"
                for index in range(len(items))
            ]
            rows.append(
                Source([Field(name, evaluate(analysis, item, scope)) for name, item in zip(names, items, strict=True)])
            )
    return rows


def check_values(analysis: Analysis, node: exp.Values, outer: Scope) -> Source:
    return _stacked(analysis, value_rows(analysis, node, outer) or [Source()], "VALUES")


def _stacked(analysis: Analysis, parts: list[Source], user: str) -> Source:
    first = parts[0]
    if any(part.unlisted is not None for part in parts):
        analysis.doubts += filter(None, (part.unlisted for part in parts))
        return replace(derived(first), unlisted="")
    if odd := next((part for part in parts if len(part.fields) != len(first.fields)), None):
        widths = " and ".join(f"{len(part.fields)} columns{origins(part.fields)}" for part in (first, odd))
        analysis.breaks.append(f"the parts of {user} have {widths}")
        return derived(first)
    columns = zip(*(part.fields for part in parts), strict=True)
    return Source([Field(column[0].name, common(analysis, [one.value for one in column], user)) for column in columns])
