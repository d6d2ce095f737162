"""Plain items into DynamoDB's typed form."""

import csv
import io
import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from envclone.cloud.arguments import mappings_in
from envclone.cloud.seed_files import Record, SeedFile, read_records, seed_problem
from envclone.model.errors import InputError, Location

Item = dict[str, dict[str, Any]]

TABLE_SUFFIXES = (".json", ".jsonl", ".yaml", ".yml", ".csv")
MOST_DEPTH = 32
MOST_DIGITS = 38
EXPONENTS = range(-130, 126)
MOST_ITEM_KILOBYTES = 400
PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
KEY_WORDS = {"S": "text", "N": "a number", "B": "text"}


def table_items(file: SeedFile, table: Mapping[str, Any]) -> list[Item]:
    """`table` has the KeySchema and AttributeDefinitions, or is empty while they are unknown."""
    if file.suffix not in TABLE_SUFFIXES:
        raise file.refusal(f"cannot seed a table; use a file that ends in {', '.join(TABLE_SUFFIXES)}")
    keys = [str(key.get("AttributeName")) for key in mappings_in(table.get("KeySchema"))]
    types = {
        str(attribute.get("AttributeName")): str(attribute.get("AttributeType"))
        for attribute in mappings_in(table.get("AttributeDefinitions"))
    }
    items, problems, first_seen = [], [], dict[str, Location]()
    for record in _read_csv(file, types) if file.suffix == ".csv" else read_records(file, exact_numbers=True):
        try:
            items.append(item := _as_item(record.value, keys, types))
        except ValueError as error:
            problems.append(seed_problem(str(error), record.location))
            continue
        first = first_seen.setdefault(repr([item[key] for key in keys]), record.location)
        if keys and first is not record.location:
            problems.append(seed_problem(f"this item has the same key as the one at {first}", record.location))
    if problems:
        raise InputError(*problems)
    return items


def _as_item(value: object, keys: list[str], types: Mapping[str, str]) -> Item:
    if not isinstance(value, dict):
        raise ValueError("an item must be a mapping of attributes")
    if missing := [key for key in keys if value.get(key) in (None, "")]:
        raise ValueError(f"this item lacks the table's key {missing[0]!r}")
    item = {name: _typed(part, 1) for name, part in value.items()}
    if len(json.dumps(value, default=str, ensure_ascii=False).encode()) > MOST_ITEM_KILOBYTES * 1024:
        raise ValueError(f"this item is larger than DynamoDB's limit of {MOST_ITEM_KILOBYTES} KB")
    for name in sorted(types.keys() & item.keys()):
        if types[name] == "B" and "S" in item[name]:
            item[name] = {"B": item[name]["S"].encode()}
        elif types[name] in KEY_WORDS and types[name] not in item[name]:
            raise ValueError(f"{name!r} is a key of type {types[name]}, so it must be {KEY_WORDS[types[name]]}")
    return item


def _typed(value: object, depth: int) -> dict[str, Any]:
    if depth > MOST_DEPTH:
        raise ValueError(f"this item is nested deeper than DynamoDB's limit of {MOST_DEPTH} levels")
    match value:
        case None:
            return {"NULL": True}
        case bool():
            return {"BOOL": value}
        case int() | float() | Decimal():
            return {"N": _as_number(Decimal(str(value)))}
        case list():
            return {"L": [_typed(part, depth + 1) for part in value]}
        case dict():
            return {"M": {name: _typed(part, depth + 1) for name, part in value.items()}}
        case _:
            return {"S": str(value)}


def _as_number(number: Decimal) -> str:
    digits = "".join(map(str, number.as_tuple().digits)).strip("0")
    if not number.is_finite() or len(digits) > MOST_DIGITS or number.adjusted() not in EXPONENTS:
        raise ValueError(f"DynamoDB holds only finite numbers from 1e-130 to 1e126, of up to {MOST_DIGITS} digits")
    return str(number)


def _read_csv(file: SeedFile, types: Mapping[str, str]) -> list[Record]:
    reader = csv.reader(io.StringIO(file.text()), strict=True)
    try:
        header = [name.strip() for name in next(reader, [])]
        lines = [(reader.line_num, cells) for cells in reader if any(cells)]
    except csv.Error as error:
        raise file.refusal(f"is not CSV: {error}", reader.line_num) from None
    if not header or "" in header or len(set(header)) < len(header):
        raise file.refusal("its first line must give each column a name of its own", 1)
    if too_long := [line for line, cells in lines if len(cells) > len(header)]:
        raise file.refusal(f"this row has more cells than the {len(header)} columns", too_long[0])
    rows = {line: {name: cell for name, cell in zip(header, cells, strict=False) if cell} for line, cells in lines}
    # A whole column is numeric or not, so that 90210 stays text beside 02134.
    textual = {name for row in rows.values() for name, cell in row.items() if not PLAIN_NUMBER.fullmatch(cell)}

    def as_value(name: str, cell: str) -> str | Decimal:
        numeric = types[name] == "N" if name in types else name not in textual
        return Decimal(cell) if numeric and PLAIN_NUMBER.fullmatch(cell) else cell

    return [
        Record({name: as_value(name, cell) for name, cell in row.items()}, file.at(line)) for line, row in rows.items()
    ]
