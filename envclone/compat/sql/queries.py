"""Checking one statement against a catalog."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from envclone.compat.sql import reads, writes
from envclone.compat.sql.analysis import Analysis, Findings
from envclone.compat.sql.catalog import Catalog, Column, Relation
from envclone.compat.sql.cursor import Unreadable
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.inserts import check_insert
from envclone.compat.sql.parsing import parse
from envclone.compat.sql.scope import Scope, Source
from envclone.compat.sql.statements import Statement
from envclone.compat.sql.storing import is_default

CHECKERS: dict[type[exp.Expr], Callable[[Analysis, Any, Scope], Source]] = {
    exp.Select: reads.check_select,
    exp.Subquery: reads.check_parenthesised,
    exp.Values: reads.check_values,
    exp.Union: reads.check_set_operation,
    exp.Intersect: reads.check_set_operation,
    exp.Except: reads.check_set_operation,
    exp.Insert: check_insert,
    exp.Update: writes.check_update_or_delete,
    exp.Delete: writes.check_update_or_delete,
    exp.Merge: writes.check_merge,
    exp.TruncateTable: writes.check_truncate,
}


def analyse(
    statement: Statement, catalog: Catalog, views: dict[Relation, Findings] | None = None, outer: Scope | None = None
) -> tuple[Findings, Source]:
    """What is wrong with it, and the columns that it yields. `views` holds those that were looked into already."""
    seen = {} if views is None else views

    def check_view(view: Relation) -> Findings:
        if view not in seen and view.body:
            seen[view] = Findings(breaks=["it refers to itself"])
            seen[view], output = analyse(view.body, catalog, seen)
            if [one.name for one in output.fields] != view.selected and not seen[view].breaks:
                _settle_changed(view, output, seen[view], catalog)
        return seen[view]

    try:
        parsed = parse(statement.tokens, catalog.dialect)
        analysis = Analysis(
            statement=statement,
            parsed=parsed,
            catalog=catalog,
            check_tree=_check_tree,
            check_view=check_view,
        )
        output = analysis.query(parsed.tree, outer or Scope())
        _doubt_unresolved(analysis)
        return analysis, output
    except Unreadable as why:
        return Findings(doubts=[str(why)]), Source(unlisted="")
    except (AttributeError, KeyError):  # sqlglot accepts some malformed clauses, and leaves holes in their trees.
        return Findings(doubts=[f"it does not parse as {catalog.dialect.engine}"]), Source(unlisted="")
    except RecursionError:
        return Findings(doubts=["it is nested too deeply"]), Source(unlisted="")


def _check_tree(analysis: Analysis, node: exp.Expr, outer: Scope) -> Source:
    analysis.spend()
    if checker := CHECKERS.get(type(node)):
        return checker(analysis, node, reads.with_ctes(analysis, node, outer))
    return analysis.not_modelled(node)


def _doubt_unresolved(analysis: Analysis) -> None:
    """A name in a clause that nothing looked at must not pass as checked."""
    for node in analysis.parsed.tree.find_all(exp.Column, exp.Table):
        is_reference = isinstance(node.parent, exp.Lock) or node.arg_key in ("tables", "indexed")
        is_unseen = isinstance(node.this, exp.Identifier) and id(node.this) not in analysis.resolved
        if is_unseen and not (is_reference or is_default(node) or analysis.doubts):
            analysis.doubts.append(f"the clause that holds {node.name!r} is not modelled")


def _settle_changed(view: Relation, output: Source, found: Findings, catalog: Catalog) -> None:
    """The view's `*` now gives other columns. MySQL wrote them out when the view was made; SQLite follows."""
    if catalog.dialect is Dialect.MYSQL:
        lost = [name for name in view.selected if all(one.name != name for one in output.fields)]
        found.breaks += [f"its column {name!r} is gone from its table" for name in lost]
    elif list(view.columns) == view.selected:
        view.selected = [one.name for one in output.fields]
        view.columns = {one.name: Column(one.name, one.value.type, view.place) for one in output.fields}
    else:
        found.doubts.append("its tables have changed under its `*`")
