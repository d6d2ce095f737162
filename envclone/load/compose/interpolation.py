"""$NAME, ${NAME} and the operators :- - :+ + :? ?"""

import re
from collections.abc import Mapping

from envclone.load.compose.findings import Findings, TooLargeError
from envclone.load.compose.node import Node
from envclone.load.documents import MOST_DEPTH
from envclone.model.errors import Location, Problem

NAME = r"[_a-zA-Z][_a-zA-Z0-9]*"
REFERENCE = re.compile(rf"\$(?:(?P<dollar>\$)|(?P<bare>{NAME})|\{{(?:(?P<name>{NAME})(?P<operator>\}}|:?[-+?]))?)")
BRACE_OR_LINE_END = re.compile(r"[{}\n]")


def substitute(text: str, variables: Mapping[str, str], findings: Findings, location: Location, depth: int = 0) -> str:
    parts, position = [], 0
    while found := REFERENCE.search(text, position):
        parts.append(text[position : found.start()])
        position = found.end()
        name, operator = found["bare"] or found["name"], found["operator"]
        if found["dollar"]:
            value = "$"
        elif name and operator in (None, "}"):
            if name not in variables:
                findings.unset(name, location)
            value = variables.get(name, "")
        elif name and depth < MOST_DEPTH and (end := _closing_brace(text, position)) is not None:
            operand, position = text[position:end], end + 1
            value = variables.get(name, "")
            is_set = bool(value) if operator[0] == ":" else name in variables
            if operator[-1] == ("+" if is_set else "-"):
                value = substitute(operand, variables, findings, location, depth + 1)
            elif operator[-1] == "?" and not is_set:
                message = f"the variable {name} needs a value, from the environment or .env"
                findings.refuse("required-variable", f"{message}: {operand}" if operand else message, location)
        else:
            message = "a ${ here starts no variable; write ${NAME} or ${NAME:-default} on one line, or $$ for a plain $"
            findings.refuse("bad-reference", message, location)
            return text
        findings.spend("characters", len(value), location)
        if name and value:
            findings.variables[name] = value
        parts.append(value)
    return "".join(parts) + text[position:]


def _closing_brace(text: str, start: int) -> int | None:
    """The brace that balances, or else the last one of the line."""
    depth, last = 1, None
    for found in BRACE_OR_LINE_END.finditer(text, start):
        if found[0] == "\n":
            break
        depth += 1 if found[0] == "{" else -1
        if found[0] == "}":
            last = found.start()
        if not depth:
            break
    return last


def interpolate(node: Node, variables: Mapping[str, str], findings: Findings, depth: int = 0) -> Node:
    """Fill in every value. This is the first walk that follows aliases, so it also bounds what they expand to."""
    findings.spend("values", 1, node.location)
    if depth > MOST_DEPTH:
        raise TooLargeError(Problem("too-large", f"is nested more than {MOST_DEPTH} levels deep", node.location))
    value = node.value
    if isinstance(value, dict):
        return node.holding({key: interpolate(item, variables, findings, depth + 1) for key, item in value.items()})
    if isinstance(value, list):
        return node.holding([interpolate(item, variables, findings, depth + 1) for item in value])
    if not isinstance(value, str):
        return node
    findings.spend("characters", len(value), node.location)
    if "$" not in value or node.tag == "!reset":
        return node
    return Node(substitute(value, variables, findings, node.location), node.location, node.tag, written=value)
