"""How an OpenAPI document is recognised, and what it describes."""

from envclone.compat.api_documents import states_version
from envclone.compat.format import Format

FORMAT = Format(
    is_document=lambda data: states_version(data, "openapi") or states_version(data, "swagger"),
    describes="either",
    holds_payloads=True,
    traffic=("http", "messages"),
)
