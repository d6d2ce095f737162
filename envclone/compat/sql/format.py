"""How SQL is recognised, and what it describes."""

import re

from envclone.compat.format import Format

START = re.compile(
    r"\(*\s*(create|alter|drop|select|insert|update|delete|merge|replace|with|truncate|begin|start|set|use|pragma"
    r"|grant|comment|do|table|values|explain)([\s;*(])(?!\s*:(\s|$))|\\[a-z]",
    re.IGNORECASE,
)

FORMAT = Format(suffixes=(".sql",), first_statement=START, describes="calls", extra="sql", libraries=("sqlglot",))
