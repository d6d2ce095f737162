"""The optional parts of an installation, and what is said when one is missing."""

EXTRAS = {
    "avro": "reading Avro",
    "intercept": "`intercept`",
    "kubernetes": "the kubernetes runtime",
    "mcp": "the MCP server",
    "protobuf": "reading protobuf",
    "pulumi": "a Pulumi stack",
    "sql": "reading SQL",
}
"""Each with what needs it."""


def missing_extra(extra: str) -> str:
    return f"{EXTRAS[extra]} needs an extra: pip install 'envclone[{extra}]'"
