"""How protobuf is recognised, and what it describes."""

import re

from envclone.compat.format import Format

START = re.compile(
    r"""(syntax|edition)\s*=|(message|service|enum|extend)\s+[\w.]+\s*\{|package\s+[\w.]+\s*;"""
    r"""|import\s+(\w+\s+)?["']|option\s+[\w.()]+\s*="""
)

FORMAT = Format(
    suffixes=(".proto",),
    first_statement=START,
    describes="either",
    traffic=("messages",),
    extra="protobuf",
    libraries=("google", "grpc_tools"),
)
