"""The state of checking one query: what was found, and how its names resolve."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sqlglot import exp

from envclone.compat.sql.catalog import Catalog, Column, Relation, Routine, Trigger
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.parsing import Parsed
from envclone.compat.sql.scope import Scope, Source
from envclone.compat.sql.statements import Statement


@dataclass
class Findings:
    breaks: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    used: set[Relation | Column] = field(default_factory=set)
    runs: list[Routine | Trigger] = field(default_factory=list)


@dataclass(kw_only=True)
class Analysis(Findings):
    statement: Statement
    parsed: Parsed
    catalog: Catalog
    check_tree: Callable[["Analysis", exp.Expr, Scope], Source]
    check_view: Callable[[Relation], Findings]
    resolved: set[int] = field(default_factory=set)
    """The ids of the names that were looked up."""

    def spend(self, steps: int = 1) -> None:
        self.catalog.budget.spend(steps)

    @property
    def dialect(self) -> Dialect:
        return self.catalog.dialect

    @property
    def is_postgres(self) -> bool:
        return self.dialect is Dialect.POSTGRES

    def query(self, node: exp.Expr, scope: Scope) -> Source:
        """Check a nested statement, and return what it yields."""
        return self.check_tree(self, node, scope)

    def column_key(self, node: exp.Expr) -> str:
        name = node.this if isinstance(node, exp.Column | exp.ColumnDef) else node
        self.resolved.add(id(name))
        return self.dialect.column_key(node.name, not isinstance(name, exp.Identifier) or name.quoted)

    def table_key(self, node: exp.Expr | None) -> str:
        self.resolved.add(id(node))
        return self.dialect.table_key(node.name, bool(node.args.get("quoted"))) if isinstance(node, exp.Expr) else ""

    def not_modelled(self, node: exp.Expr) -> Source:
        self.doubts.append(f"its {type(node).__name__} clause is not modelled")
        return Source(unlisted="")
