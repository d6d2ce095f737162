"""The messages in a call to SQS or SNS."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from envclone.hub.aws.calls import AwsCall

BODY_KEYS = {
    "SendMessage": "MessageBody",
    "SendMessageBatch": "MessageBody",
    "Publish": "Message",
    "PublishBatch": "Message",
}
QUERY_ENTRY = re.compile(r"(?:SendMessageBatchRequestEntry|PublishBatchRequestEntries\.member)\.(\d+)\.(\w+)")


def messages_in(call: AwsCall) -> Iterator[str]:
    """Their bodies, as a queue's reader gets them. An entry with no body is one that AWS refuses."""
    if (key := BODY_KEYS.get(call.operation or "")) is None:
        return
    for entry in _entries(call.parameters) if str(call.operation).endswith("Batch") else [call.parameters]:
        if isinstance(body := entry.get(key), str):
            yield _for_queues(body) if entry.get("MessageStructure") == "json" else body


def _entries(parameters: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    listed = parameters.get("Entries") or parameters.get("PublishBatchRequestEntries")
    if isinstance(listed, list):
        return [entry for entry in listed if isinstance(entry, dict)]
    numbered: dict[str, dict[str, Any]] = {}
    for name, value in parameters.items():
        if found := QUERY_ENTRY.fullmatch(name):
            numbered.setdefault(found[1], {})[found[2]] = value
    return list(numbered.values())


def _for_queues(structured: str) -> str:
    """SNS can take one message for each kind of subscriber."""
    with suppress(ValueError, RecursionError):
        by_kind = json.loads(structured)
        if isinstance(by_kind, dict) and isinstance(body := by_kind.get("sqs", by_kind.get("default")), str):
            return body
    return structured
