import re

from envclone.compat.format import Format

FORMAT = Format(suffixes=(".words",), first_statement=re.compile(r"words\b"))
