"""Whether a function that a query calls exists, and takes its arguments."""

import re

from sqlglot import exp

from envclone.compat.sql import operators
from envclone.compat.sql.analysis import Analysis
from envclone.compat.sql.catalog import Routine
from envclone.compat.sql.dialects import Dialect
from envclone.compat.sql.parsing import AS_CALL
from envclone.compat.sql.scope import Value
from envclone.compat.sql.signatures import Signature, best_matches, built_in, is_opaque
from envclone.compat.sql.statements import words
from envclone.compat.sql.types import SqlType, builtin_type

# Syntax that looks like a call, and the functions of versions after the one that signatures.txt is from.
UNCHECKED = words(
    "row all some grouping current_time current_timestamp localtime localtimestamp xmlconcat xmlforest any_value "
    "array_sample array_shuffle array_sort array_reverse casefold date_add date_subtract json_array json_arrayagg "
    "json_scalar json_serialize merge_action pg_input_is_valid random random_normal uuid_extract_timestamp "
    "uuidv4 uuidv7"
)
# Extensions that are not shipped with PostgreSQL.
FUNCTIONS_BY_EXTENSION = {
    "postgis": r"st_\w+|postgis_\w+|geometry\w*|geography",
    "vector": r"(?:cosine|l1|l2|hamming|jaccard)_(?:distance|normalize)|inner_product|vector_\w+|binary_quantize",
    "timescaledb": r"time_bucket\w*|first|last|locf|interpolate|histogram",
}


def called_name(analysis: Analysis, call: exp.Expr) -> str:
    quoted = isinstance(call.this, exp.Identifier) and call.this.quoted
    return analysis.dialect.column_key(call.name.removesuffix(AS_CALL), quoted)


def visible_routines(analysis: Analysis, call: exp.Expr) -> list[Routine]:
    name, schema = called_name(analysis, call), _schema_of(analysis, call)
    schemas = [schema] if schema else analysis.catalog.search_path
    found = analysis.catalog.routines.get(name.lower(), [])
    return [one for one in found if one.name == name and (one.schema in schemas or not analysis.is_postgres)]


def _schema_of(analysis: Analysis, call: exp.Expr) -> str:
    if isinstance(call.parent, exp.Dot) and call.arg_key == "expression":
        return analysis.table_key(call.parent.this)
    return analysis.table_key(call.parent.args.get("db")) if isinstance(call.parent, exp.Table) else ""


def check_call(analysis: Analysis, call: exp.Anonymous, arguments: list[tuple[str, Value]]) -> SqlType | None:
    """Each argument comes with its name, if it is given by name. Returns the type of the result."""
    catalog, name = analysis.catalog, called_name(analysis, call)
    if doubt := catalog.doubted_routines.get(name.lower()):
        _doubt(analysis, f"function {name!r} is in doubt: {doubt}")
        return None
    routines = visible_routines(analysis, call)
    signatures = [one.signature for one in routines if one.signature]
    if len(signatures) < len(routines):
        _doubt(analysis, f"the parameters of function {name!r} ({routines[0].place}) were not understood")
        return None
    if analysis.is_postgres:
        schema = _schema_of(analysis, call)
        signatures += [
            one
            for one in built_in(name)
            if one.extension not in catalog.gone_extensions and (one.extension or schema in ("", "pg_catalog"))
        ]
    if not routines and analysis.is_postgres and name in UNCHECKED:
        return None
    if not signatures:
        _missing(analysis, name)
        return None
    return _resolve(analysis, name, signatures, arguments, routines)


def check_substring(analysis: Analysis, arguments: list[Value]) -> None:
    if analysis.is_postgres:
        _resolve(analysis, "substring", list(built_in("substring")), [("", one) for one in arguments], [])


def _resolve(
    analysis: Analysis,
    name: str,
    signatures: list[Signature],
    arguments: list[tuple[str, Value]],
    routines: list[Routine],
) -> SqlType | None:
    values = [value for _, value in arguments]
    given = [value.type if analysis.is_postgres else None for value in values]
    matches = best_matches(signatures, given, [label for label, _ in arguments])
    if not matches:
        kind = builtin_type(name, [], Dialect.POSTGRES)
        is_text = all(not one or one.family == "text" for one in given)
        is_type = (
            kind.family != "other" or name == "name" or (is_text and any(one.result == kind for one in signatures))
        )
        if len(values) == 1 and is_type and not routines:
            operators.require_cast(analysis, values[0], kind)  # date(x) is a cast.
            return kind
        places = "".join(f" ({one.place})" for one in routines[-1:])
        shown = ", ".join(f"{label} => {value}" if label else str(value) for label, value in arguments)
        analysis.breaks.append(f"{name}(){places} does not take {shown or 'an empty list of arguments'}")
        return None
    analysis.runs += [one for one in routines if any(match.signature is one.signature for match in matches)]
    if not analysis.is_postgres:
        return None
    for index, value in enumerate(values):
        wanted = [one.wanted[index] for one in matches]
        if value.column and value.type and is_opaque(value.type) and all(to and not is_opaque(to) for to in wanted):
            _doubt(analysis, f"whether {name}() takes {value} is not modelled")
    extensions = {one.signature.extension for one in matches}
    if extensions.isdisjoint(("", *analysis.catalog.extensions)):
        analysis.warnings.append(f"{name}() needs the extension {min(extensions)}, which the DDL does not create")
    return operators.result_of(analysis, matches, values)


def _missing(analysis: Analysis, name: str) -> None:
    catalog = analysis.catalog
    providers = {one.extension for one in built_in(name)} if analysis.is_postgres else set()
    providers |= {one for one, pattern in FUNCTIONS_BY_EXTENSION.items() if re.fullmatch(pattern, name)}
    dropped = [
        f"its extension was dropped at {place}" for one, place in catalog.gone_extensions.items() if one in providers
    ]
    if story := catalog.gone_routines.get(name.lower()) or next(iter(dropped), None):
        if doubt := catalog.maybe.get("*"):
            _doubt(analysis, f"function {name!r} is not declared, but {doubt}")
        else:
            analysis.breaks.append(f"there is no function {name!r}: {story}")
    elif others := catalog.routines.get(name.lower()):
        shown = f"{others[0].schema}.{others[0].name} ({others[0].place})"
        _doubt(analysis, f"{name}() is not {shown} as written; give its schema and quotes, or SET search_path")
    elif analysis.is_postgres and providers.isdisjoint(catalog.extensions):
        _doubt(analysis, f"{name}() is not known as PostgreSQL's own, and {catalog.name} does not create it")


def _doubt(analysis: Analysis, reason: str) -> None:
    # The server found the functions of a view when it was created.
    if analysis.catalog.is_for_client:
        analysis.doubts.append(reason)
