"""The types of columns, grouped into families that behave alike."""

from dataclasses import dataclass, field

from envclone.compat.sql.dialects import Dialect

NUMBERS = ("integer", "decimal", "float")
INTEGER_BITS = {
    **dict.fromkeys(("smallint", "int2", "smallserial", "serial2"), 16),
    **dict.fromkeys(("int", "integer", "int4", "serial", "serial4"), 32),
    **dict.fromkeys(("bigint", "int8", "bigserial", "serial8"), 64),
    "tinyint": 8,
    "mediumint": 24,
}
NAMES_BY_FAMILY = {
    "decimal": "numeric,decimal,dec",
    "float": "real,float,float4,float8,double,double precision",
    "text": "text,varchar,char,character,character varying,char varying,bpchar,nchar,nvarchar,citext,tinytext,"
    "mediumtext,longtext",
    "boolean": "boolean,bool",
    "uuid": "uuid",
    "json": "json",
    "jsonb": "jsonb",
    "date": "date",
    "timestamp": "timestamp,timestamptz,datetime,timestamp with time zone,timestamp without time zone",
    "time": "time,timetz,time with time zone,time without time zone",
    "interval": "interval",
    "bytes": "bytea,blob,tinyblob,mediumblob,longblob,binary,varbinary",
}
FAMILY_BY_NAME = {name: family for family, names in NAMES_BY_FAMILY.items() for name in names.split(",")}
# Types of PostgreSQL that have no family, but whose functions and operators are known.
UNMODELLED = (
    "inet", "cidr", "macaddr", "money", "xml", "tsvector", "tsquery", "hstore", "ltree", "point",
    "int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange",
)  # fmt: skip
MYSQL_LENGTHS = {"tinytext": 255, "text": 65_535, "mediumtext": 16_777_215}
# SQLite's rules of affinity, in their order.
AFFINITIES = {"int": "integer", "char": "text", "clob": "text", "text": "text", "blob": "bytes"} | dict.fromkeys(
    ("real", "floa", "doub"), "float"
)


@dataclass(eq=False)
class Enumeration:
    """Shared by the columns of its type, so that ALTER TYPE reaches them."""

    labels: list[str]
    place: str
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SqlType:
    name: str
    family: str
    """One of NAMES_BY_FAMILY, or integer, enum, array, or other."""
    bounds: tuple[int, int] | None = None
    length: int | None = None
    """Characters of text, or digits of a decimal."""
    scale: int = 0
    enumeration: Enumeration | None = None
    element: "SqlType | None" = None
    has_check: bool = False
    """Of a domain."""


def builtin_type(name: str, sizes: list[int], dialect: Dialect, unsigned: bool = False) -> SqlType:
    shown = name + (f"({','.join(map(str, sizes))})" if sizes else "") + (" unsigned" if unsigned else "")
    if dialect is Dialect.SQLITE:
        return SqlType(shown, next((family for part, family in AFFINITIES.items() if part in name), "other"))
    is_mysql = dialect is Dialect.MYSQL
    if is_mysql and name in ("serial", "bool", "boolean"):
        name, unsigned = ("bigint", True) if name == "serial" else ("tinyint", False)
    if bits := INTEGER_BITS.get(name):
        return SqlType(shown, "integer", (0, 2**bits - 1) if unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1))
    if is_mysql and name in ("bit", "year"):
        return SqlType(shown, "integer", (0, 2155 if name == "year" else 2 ** min(sizes[0] if sizes else 1, 64) - 1))
    family = FAMILY_BY_NAME.get(name, "other")
    if family == "text":
        usual = 1 if name in ("char", "character", "nchar") else MYSQL_LENGTHS.get(name) if is_mysql else None
        return SqlType(shown, family, length=sizes[0] if sizes else usual)
    if family == "decimal" and (sizes or is_mysql):
        return SqlType(shown, family, length=sizes[0] if sizes else 10, scale=sum(sizes[1:2]))
    if family == "bytes" and sizes:
        return SqlType(shown, family, length=sizes[0])
    return SqlType(shown, family)


def array_of(element: SqlType) -> SqlType:
    return element if element.family == "array" else SqlType(f"{element.name}[]", "array", element=element)


def exact_name(kind: SqlType) -> str:
    """Equal for two types that PostgreSQL's functions take alike."""
    if kind.element:
        return f"{exact_name(kind.element)}[]"
    if kind.family == "integer":
        return f"int{(kind.bounds[1].bit_length() + 1) // 8 if kind.bounds else 4}"
    if kind.family in ("timestamp", "time") and ("tz" in kind.name or "with time" in kind.name):
        return f"{kind.family}tz"
    return kind.name if kind.family in ("other", "enum") else kind.family


def comparable(one: SqlType, other: SqlType) -> bool:
    """Whether PostgreSQL has `=` for the two. Types that are not modelled pass."""
    families = {one.family, other.family}
    if "other" in families:
        return len(families) == 1 or {one.name, other.name}.isdisjoint(UNMODELLED)
    if one.element and other.element:
        return comparable(one.element, other.element)
    if families == {"enum"}:
        return one.enumeration is other.enumeration
    if families == {"time", "interval"}:
        return "timetz" not in (exact_name(one), exact_name(other))
    return len(families) == 1 or any(families <= set(kin) for kin in (NUMBERS, ("date", "timestamp")))


def assignable(given: SqlType, column: SqlType) -> bool:
    """Whether PostgreSQL casts the one to the other without being asked."""
    if given.element and column.element:
        return assignable(given.element, column.element)
    pair = (given.family, column.family)
    return (
        column.family == "text"
        or comparable(given, column)
        or set(pair) == {"json", "jsonb"}
        or ("money" in (given.name, column.name) and not set(pair).isdisjoint(NUMBERS))
        or (pair == ("timestamp", "time") and (exact_name(given), exact_name(column)) != ("timestamp", "timetz"))
    )
