"""Whether the functions and triggers that a query sets off still fit the tables.

The engines keep their code as text, so a migration can drop a column from under it. What is found is only a doubt,
since the call may never reach that line.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from envclone.compat.sql.analysis import Findings
from envclone.compat.sql.catalog import Catalog, Relation, Routine, Trigger
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.files import Script
from envclone.compat.sql.names import no_column
from envclone.compat.sql.queries import analyse
from envclone.compat.sql.scope import Field, Scope, Source
from envclone.compat.sql.statements import Statement, words
from envclone.compat.sql.tokens import Token, tokenize
from envclone.model.errors import InputError

QUERY_STARTS = words("SELECT INSERT UPDATE DELETE WITH PERFORM")
BEFORE_QUERY = words("; ( ) BEGIN THEN ELSE LOOP QUERY IN FOR IS DO REPEAT ROW")
IMPLICIT_VARIABLES = words("found sqlerrm sqlstate new old")


class Bodies:
    """Each piece of code is checked once, however many queries reach it."""

    def __init__(self, catalog: Catalog, views: dict[Relation, Findings]) -> None:
        self._catalog, self._views = catalog, views
        self._checked: dict[Routine | Trigger, Findings] = {}

    def doubts(self, query: Findings) -> Iterator[str]:
        reached = list(dict.fromkeys(query.runs))
        for code in reached:
            self._catalog.budget.spend()
            if code not in self._checked:
                self._checked[code] = self._check(code)
            found = self._checked[code]
            reached += [inner for inner in dict.fromkeys(found.runs) if inner not in reached]
            yield from (f"it runs {code}, which may fail: {reason}" for reason in found.breaks[:1])

    def _check(self, code: Routine | Trigger) -> Findings:
        found = Findings()
        # PostgreSQL's triggers only name a function.
        is_named = isinstance(code, Trigger) and self._catalog.dialect is Dialect.POSTGRES
        for holder in self._functions_of(code.body) if is_named else [code]:
            with suppress(InputError):
                script, body = self._source(holder)
                # Code that makes tables of its own cannot be held against the catalog.
                if {"CREATE", "ALTER"}.isdisjoint(token.key for token in body):
                    self._check_queries(script, body, holder, found)
                    found.runs += self._called(body)
                    found.breaks += self._missing_fields(body, code.table) if isinstance(code, Trigger) else ()
        return found

    def _functions_of(self, action: list[Token]) -> list[Routine]:
        keys = [token.key for token in action]
        if "EXECUTE" not in keys or "(" not in keys[keys.index("EXECUTE") :]:
            return []
        name = action[keys.index("(", keys.index("EXECUTE")) - 1].content
        return self._catalog.routines.get(name.lower(), [])

    def _called(self, body: list[Token]) -> list[Routine]:
        """Outside its queries, where the types of the arguments are not known: so every overload."""
        names = (name.content.lower() for name, after in pairwise(_cut_out_queries(body)[1]) if after.key == "(")
        return [routine for name in names for routine in self._catalog.routines.get(name, ())]

    def _source(self, code: Routine | Trigger) -> tuple[Script, list[Token]]:
        """PostgreSQL itself keeps a BEGIN ATOMIC body in step with the tables, so only a quoted one is read."""
        if self._catalog.dialect is not Dialect.POSTGRES:
            return Script(code.place, ""), code.body
        pairs = list(pairwise(code.body))
        is_sql = any(one.key == "LANGUAGE" and name.content.lower() in ("sql", "plpgsql") for one, name in pairs)
        quoted = (text.content for one, text in pairs if is_sql and one.key == "AS" and text.kind == "string")
        script = Script(code.place, next(quoted, ""))
        return script, [token for token in tokenize(script, Dialect.POSTGRES) if token.kind != "label"]

    def _check_queries(self, script: Script, body: list[Token], code: Routine | Trigger, found: Findings) -> None:
        queries, rest = _cut_out_queries(body)
        # A variable is declared outside the queries, so any name that stands there may be one.
        around = [*rest, *code.body] if self._catalog.dialect is Dialect.POSTGRES else rest
        outside = (token for before, token in pairwise(around) if before.key != ".")
        names = {self._key(token) for token in outside if token.kind in ("word", "quoted")} | IMPLICIT_VARIABLES
        names |= {code.name, *(self._key(token) for token in body if token.key.startswith("TG_"))}
        variables = Scope(sources=[Source(alias=name, unlisted="", is_variable=True) for name in names])
        variables.fields = [Field(name) for name in names]
        for tokens in queries:
            inner = analyse(Statement(script, 1, tokens), self._catalog, self._views, variables)[0]
            found.breaks += inner.breaks
            found.runs += inner.runs

    def _missing_fields(self, body: list[Token], table: Relation) -> Iterator[str]:
        for row, dot, field in zip(body, body[1:], body[2:], strict=False):
            is_field = row.key in ("NEW", "OLD") and dot.key == "." and field.kind in ("word", "quoted")
            if is_field and (name := self._key(field)) not in (*table.columns, *table.hidden):
                yield no_column(name, [Source([Field(each) for each in table.columns], relation=table)])

    def _key(self, token: Token) -> str:
        return self._catalog.dialect.column_key(token.content, token.kind == "quoted")


def _cut_out_queries(body: list[Token]) -> tuple[list[list[Token]], list[Token]]:
    """Each query as a client would write it, and the procedural code around them."""
    queries, rest, start = [], list[Token](), 0
    while start < len(body):
        token = body[start]
        if token.key in QUERY_STARTS and (not start or body[start - 1].text.upper() in BEFORE_QUERY):
            end = _query_end(body, start)
            verb = token._replace(text="SELECT ", key="SELECT") if token.key == "PERFORM" else token
            queries.append(_without_into([verb, *body[start + 1 : end]]))
            start = end
        else:
            rest.append(token)
            start += 1
    return queries, rest


def _query_end(body: list[Token], start: int) -> int:
    depth = 0
    for index in range(start, len(body)):
        depth += (body[index].key == "(") - (body[index].key == ")")
        if depth < 0 or body[index].text == ";" or body[index].key == "LOOP":
            return index
    return len(body)


def _without_into(tokens: list[Token]) -> list[Token]:
    """`INTO a, b.c` names variables, unless it follows INSERT."""
    for start in range(1, len(tokens)):
        if tokens[start].key == "INTO" and tokens[start - 1].key not in ("INSERT", "IGNORE", "MERGE"):
            end = start + 2 + any(token.key == "STRICT" for token in tokens[start + 1 : start + 2])
            while end < len(tokens) and tokens[end].key in (",", "."):
                end += 2
            return [*tokens[:start], *tokens[end:]]
    return tokens
