"""Users' text, made unable to command whatever shows it: a terminal, a CI runner or an XML parser."""

import json
import re

# GitHub's runner obeys a line that starts with `::`, and `##[` anywhere in one.
STARTS_COMMAND = re.compile(r"^([ \t]*):(?=:)", re.MULTILINE)


def printable(text: str) -> str:
    """Control and invisible characters become JSON's escapes, so a witness in the text stays valid JSON."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c in "\n\t" else json.dumps(c)[1:-1] for c in text)


def inert(text: str) -> str:
    text = printable(text).replace("##[", r"#\u0023[")
    return STARTS_COMMAND.sub(r"\1\\u003a", text) if "::" in text else text
