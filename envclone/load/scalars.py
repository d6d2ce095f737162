"""The values of unquoted YAML scalars, by YAML 1.2: `no`, `on` and `22:22` are text."""

import json
import math
import re
from functools import lru_cache

from envclone.model.origin import Spelled

WORDS: dict[str, bool | None] = {
    **dict.fromkeys(("null", "Null", "NULL", "~"), None),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
INTEGER = re.compile(r"[-+]?[0-9]{1,1000}")
PREFIXED_INTEGER = re.compile(r"0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000}")
DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


# Most scalars of a schema are the same few words.
@lru_cache(4096)
def plain_scalar(text: str) -> object:
    value: object
    if not text or WORDS.get(text, False) is None:
        return None
    if text in WORDS:
        value = WORDS[text]
    elif INTEGER.fullmatch(text):
        value = int(text)
    elif PREFIXED_INTEGER.fullmatch(text):
        value = int(text, 0)
    elif DECIMAL.fullmatch(text) and math.isfinite(float(text)):
        value = float(text)
    else:
        return text
    return value if json.dumps(value) == text else Spelled(text, value)
