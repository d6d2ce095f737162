"""The settings of an AWS resource that decide how it behaves under a fault, from Pulumi's names and from boto3's."""

from typing import Any

from envclone.drift.exports.values import at, is_sealed, members, text

QUEUE_ATTRIBUTES = {
    "VisibilityTimeout": ("visibilityTimeoutSeconds", "30"),
    "DelaySeconds": ("delaySeconds", "0"),
    "FifoQueue": ("fifoQueue", "false"),
}
"""Each with Pulumi's name and AWS's default."""
TABLE_KEYS = {"HASH": "hashKey", "RANGE": "rangeKey"}


def exported_traits(kind: str, properties: dict[str, Any]) -> dict[str, str]:
    """Those that the export holds as a secret are left out."""
    hidden = {name for name, value in properties.items() if is_sealed(value)}
    if kind == "sqs:queue":
        shown = ((key, name, default) for key, (name, default) in QUEUE_ATTRIBUTES.items() if name not in hidden)
        return {key: _plain(text(properties, name) or default) for key, name, default in shown}
    if kind == "dynamodb:table":
        keys = ((key, name) for key, name in TABLE_KEYS.items() if name not in hidden)
        return {f"{key} key": text(properties, name) or "none" for key, name in keys}
    return {}


def planned_traits(kind: str, arguments: dict[str, Any]) -> dict[str, str]:
    if kind == "sqs:queue":
        given = at(arguments, "Attributes")
        return {key: _plain(text(given, key) or default) for key, (_, default) in QUEUE_ATTRIBUTES.items()}
    if kind == "dynamodb:table" and (schema := members(arguments, "KeySchema")):
        keys = {text(each, "KeyType"): text(each, "AttributeName") for each in schema}
        return {f"{key} key": keys.get(key) or "none" for key in TABLE_KEYS}
    return {}


def _plain(value: str) -> str:
    return value.lower().removesuffix(".0")
