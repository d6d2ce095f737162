"""How an AsyncAPI document is recognised, and what it describes."""

from envclone.compat.api_documents import states_version
from envclone.compat.format import Format

FORMAT = Format(
    is_document=lambda data: states_version(data, "asyncapi"),
    describes="either",
    holds_payloads=True,
    traffic=("messages",),
)
