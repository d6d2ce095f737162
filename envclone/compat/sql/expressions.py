"""Walking an expression: every name in it is resolved, and its type is worked out where that is plain."""

from decimal import Decimal

from sqlglot import exp

from envclone.compat.sql import operators
from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.calls import check_call, check_substring
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.literals import NUMBER
from envclone.compat.sql.names import find_column, find_source
from envclone.compat.sql.scope import Field, Scope, Value
from envclone.compat.sql.types import SqlType, array_of, builtin_type, exact_name

BOOLEAN, TEXT = SqlType("boolean", "boolean"), SqlType("text", "text")
INTEGER, DECIMAL = SqlType("integer", "integer"), SqlType("numeric", "decimal")
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ)
RESULTS: dict[type[exp.Expr], SqlType] = {
    exp.StrPosition: INTEGER,
    **dict.fromkeys((exp.JSONExtractScalar, exp.JSONBExtractScalar), TEXT),
    exp.CurrentTimestamp: SqlType("timestamptz", "timestamp"),
    exp.CurrentDate: SqlType("date", "date"),
    exp.Interval: SqlType("interval", "interval"),
}
KEEP_TYPE = (exp.Trim, exp.Substring, exp.Window, exp.Filter, exp.Collate, exp.WithinGroup, exp.Neg, exp.JSONBExtract)


def evaluate(analysis: Analysis, node: exp.Expr, scope: Scope) -> Value:
    analysis.spend()
    if isinstance(node, exp.Column) and node.is_star:
        find_source(analysis, node, scope)
        return Value()
    if isinstance(node, exp.Column):
        return find_column(analysis, node, scope) if isinstance(node.this, exp.Identifier) else Value()
    if isinstance(node, exp.Query):
        return _subquery(analysis, node, scope)
    if isinstance(node, exp.Paren | exp.Alias):
        return evaluate(analysis, node.this, scope)
    if (value := constant_of(node)) is not None:
        return value
    if isinstance(node, exp.And | exp.Or):
        for part in node.flatten(unnest=False):
            condition(analysis, part, scope, node.key.upper())
        return Value(BOOLEAN)
    if isinstance(node, exp.Case):
        return _case(analysis, node, scope)
    if isinstance(node, exp.Anonymous):
        return Value(check_call(analysis, node, _arguments(analysis, node, scope)))
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Anonymous):
        return evaluate(analysis, node.expression, scope)
    if isinstance(node, exp.Table | exp.Lambda):
        analysis.not_modelled(node)
        return Value()
    values = {id(child): evaluate(analysis, child, scope) for child in node.iter_expressions()}
    return _combined(analysis, node, values)


def _arguments(analysis: Analysis, call: exp.Anonymous, scope: Scope) -> list[tuple[str, Value]]:
    """Each with its name, if it has one. What WITHIN GROUP sorts is an argument too."""
    listed = [one for one in call.expressions if not isinstance(one, exp.Star)]
    if isinstance(call.parent, exp.WithinGroup) and call.arg_key == "this":
        listed += [one.this for one in call.parent.expression.expressions]
    return [found for one in listed for found in _argument(analysis, one, scope)]


def _argument(analysis: Analysis, node: exp.Expr, scope: Scope) -> list[tuple[str, Value]]:
    if isinstance(node, exp.Order):
        operators.require_equality(analysis, [evaluate(analysis, one.this, scope) for one in node.expressions])
        return _argument(analysis, node.this, scope)
    if isinstance(node, exp.Distinct):
        values = [evaluate(analysis, one, scope) for one in node.expressions]
        operators.require_equality(analysis, values[:1])
        return [("", value) for value in values]
    if isinstance(node, exp.Variadic):
        array = evaluate(analysis, node.this, scope)
        operators.require(analysis, array, ("array",), "VARIADIC")
        return [("", Value(array.type and array.type.element))]
    if isinstance(node, exp.Kwarg | exp.PropertyEQ):
        return [(analysis.column_key(node.this).lower(), evaluate(analysis, node.expression, scope))]
    return [("", evaluate(analysis, node, scope))]


def condition(analysis: Analysis, node: exp.Expr | None, scope: Scope, clause: str) -> None:
    if isinstance(node, exp.Expr):
        value = evaluate(analysis, node.this if isinstance(node, exp.Where | exp.Having) else node, scope)
        operators.require(analysis, value, ("boolean",), clause)


def _case(analysis: Analysis, node: exp.Case, scope: Scope) -> Value:
    subject = evaluate(analysis, node.this, scope) if node.this else None
    for branch in node.args["ifs"]:
        if subject and branch.this:
            operators.compare(analysis, subject, evaluate(analysis, branch.this, scope))
        else:
            condition(analysis, branch.this, scope, "WHEN")
    results = [*(branch.args.get("true") for branch in node.args["ifs"]), node.args.get("default")]
    return common(analysis, [evaluate(analysis, result, scope) for result in results if result], "CASE")


def constant_of(node: exp.Expr) -> Value | None:
    if isinstance(node, exp.Null):
        return Value(is_null=True)
    if isinstance(node, exp.Boolean):
        return Value(BOOLEAN, bool(node.this))
    if isinstance(node, exp.RawString | exp.ByteString | exp.National) or node.is_string:
        return Value(constant=node.name)
    sign, number = ("-", node.this) if isinstance(node, exp.Neg) else ("", node)
    if isinstance(number, exp.Literal) and not number.is_string and NUMBER.fullmatch(number.name):
        return Value(INTEGER if number.name.isdecimal() else DECIMAL, Decimal(sign + number.name))
    return None


def _subquery(analysis: Analysis, node: exp.Query, scope: Scope) -> Value:
    output, user = analysis.query(node, scope), node.parent
    if isinstance(user, exp.Any | exp.All):
        user = user.parent
    if isinstance(user, exp.Exists) or output.unlisted is not None:
        return Value()
    rows = (
        [one for one in user.iter_expressions() if isinstance(one, exp.Tuple)]
        if isinstance(user, exp.Predicate)
        else []
    )
    if len(output.fields) != (wanted := len(rows[0].expressions) if rows else 1):
        analysis.breaks.append(
            f"a subquery gives {len(output.fields)} columns{origins(output.fields)} in place of {wanted}"
        )
    elif wanted == 1:
        return Value(output.fields[0].value.type, column=output.fields[0].value.column)
    return Value()


def origins(fields: list[Field]) -> str:
    """Where the last column was declared, which is most often the one that is new."""
    last = next((one.value.column for one in reversed(fields) if one.value.column), None)
    return f" (up to {last.name!r}, {last.place})" if last else ""


def _combined(analysis: Analysis, node: exp.Expr, values: dict[int, Value]) -> Value:
    def operand(key: str) -> Value:
        return values.get(id(node.args.get(key)), Value())

    this, listed = operand("this"), [values[id(one)] for one in node.expressions if id(one) in values]
    if families := operators.FAMILIES_BY_OPERATION.get(type(node)):
        name = node.sql_name() if isinstance(node, exp.Func) else node.key.upper()
        operators.require(analysis, this, families, name)
    if isinstance(node, COMPARISONS):
        operators.compare(analysis, this, operand("expression"))
    elif isinstance(node, exp.In | exp.Between):
        for other in (*listed, operand("query"), operand("low"), operand("high")):
            operators.compare(analysis, this, other)
    elif isinstance(node, exp.Not | exp.Where) or (isinstance(node, exp.Is) and operand("expression").type is BOOLEAN):
        operators.require(analysis, this, ("boolean",), node.key.upper())
    elif isinstance(node, exp.Any | exp.All):
        return _element(analysis, node, this)
    elif symbol := operators.SYMBOLS.get(type(node)):
        # sqlglot turns `a @@ b` round.
        sides = (listed[0], this) if isinstance(node, exp.MatchAgainst) and listed else (this, operand("expression"))
        return Value(operators.operate(analysis, symbol, *sides))
    elif isinstance(node, exp.Array) and listed and listed[0].type:
        return Value(array_of(listed[0].type))
    elif isinstance(node, exp.Distinct):
        operators.require_equality(analysis, listed)
    elif isinstance(node, exp.Cast):
        return _cast(analysis, this, node.to)
    elif isinstance(node, exp.Coalesce | exp.Greatest | exp.Least | exp.Nullif):
        return common(analysis, [this, *listed, operand("expression")], node.key.upper())
    elif isinstance(node, exp.Substring):
        check_substring(analysis, [operand(key) for key in ("this", "start", "length") if node.args.get(key)])
    elif isinstance(node, exp.Extract):
        operators.require(analysis, operand("expression"), operators.TIMES, "EXTRACT")
    if isinstance(node, exp.Predicate | exp.Not):
        return Value(BOOLEAN)
    return Value(this.type if isinstance(node, KEEP_TYPE) else RESULTS.get(type(node)))


def _element(analysis: Analysis, node: exp.Expr, given: Value) -> Value:
    if isinstance(node.this, exp.Query):
        return given
    operators.require(analysis, given, ("array",), node.key.upper())
    return Value(given.type.element if given.type else None)


def common(analysis: Analysis, values: list[Value], user: str) -> Value:
    typed = next((value for value in values if value.type), Value())
    for value in values:
        operators.compare(analysis, typed, value, user)
    # Among several numbers, one that is not known may be the widest.
    is_sure = analysis.is_postgres and typed.type and typed.type.family not in ("integer", "date")
    is_plain = analysis.is_postgres and all(not value.type or value.type.family == "integer" for value in values)
    if is_plain:
        typed = max((typed, *values), key=lambda value: exact_name(value.type) if value.type else "")
    return Value(typed.type, column=typed.column) if is_sure or is_plain else Value()


def _cast(analysis: Analysis, given: Value, to: exp.DataType) -> Value:
    kind = _named_type(analysis, to) if analysis.is_postgres else None
    if isinstance(given.constant, str) and kind:
        operators.check_constant(analysis, given, Value(kind), stored=False)
    elif kind:
        operators.require_cast(analysis, given, kind)
    keeps = isinstance(given.constant, str) and kind and kind.family == "text" and not to.expressions
    return Value(kind, given.constant if keeps else None, given.is_null)


def _named_type(analysis: Analysis, to: exp.DataType) -> SqlType | None:
    if to.is_type("array"):
        element = _named_type(analysis, to.expressions[0]) if to.expressions else None
        return array_of(element) if element else None
    if isinstance(written := to.args.get("kind"), exp.Expr):
        parts = ["", *(analysis.table_key(part) for part in written.find_all(exp.Identifier, bfs=False))]
        name = (parts[-2], parts[-1]) if len(parts) > 1 else ("", "")
        if declared := analysis.catalog.find_type(name):
            return declared.type
        if story := analysis.catalog.gone_types.get(name[1]):
            analysis.breaks.append(f"there is no type {name[1]!r}: {story}")
        return None
    if isinstance(to.this, str):  # regclass and its kin
        return None
    name_of_kind = to.this.name.lower() if isinstance(to.this, exp.DType) else "interval"
    return builtin_type({"varbinary": "bytea"}.get(name_of_kind, name_of_kind), [], Dialect.POSTGRES)
