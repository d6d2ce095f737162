"""GROUP BY in PostgreSQL: a selected column is grouped, or its table's primary key is."""

from sqlglot import exp

from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.scope import Scope, Source


def check_grouping(analysis: Analysis, node: exp.Select, output: Source, scope: Scope) -> None:
    group = node.args.get("group")
    if not analysis.is_postgres or not group or output.unlisted is not None:
        return
    terms = [term for one in group.iter_expressions() for term in one.walk()]
    names = {analysis.column_key(term) for term in terms if isinstance(term, exp.Column)}
    positions = {term.name for term in group.expressions if isinstance(term, exp.Literal)}
    grouped = {one.value.column for one in scope.fields if one.name in names}
    grouped |= {
        one.value.column for index, one in enumerate(output.fields, 1) if one.name in names or str(index) in positions
    }
    plain = [item.unalias() for item in node.expressions]
    for source in scope.sources:
        if not (table := source.relation) or (table.primary_key and grouped.issuperset(table.primary_key)):
            continue
        items = [
            item
            for item in plain
            if isinstance(item, exp.Star | exp.Column)
            and analysis.table_key(item.args.get("table")) in ("", source.alias)
        ]
        selected = {"*" if item.is_star else analysis.column_key(item) for item in items}
        for one in source.fields:
            column = one.value.column
            if column and column not in grouped and one.name not in names and selected & {"*", one.name}:
                analysis.breaks.append(
                    f"{one.value} is selected, but GROUP BY has neither it nor a primary key of {table}"
                )
