"""The boto3 calls that make a resource, with defaults filled in. Nothing here calls AWS."""

import json
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from envclone.cloud.addresses import REGION, resource_arn
from envclone.graph.plan import ResourcePlan, SubscriptionPlan
from envclone.model.suggest import suggest

CREATE_OPERATIONS = {
    "sqs:queue": ("create_queue", "QueueName"),
    "sns:topic": ("create_topic", "Name"),
    "s3:bucket": ("create_bucket", "Bucket"),
    "dynamodb:table": ("create_table", "TableName"),
    "secretsmanager:secret": ("create_secret", "Name"),
    "ssm:parameter": ("put_parameter", "Name"),
}
FIFO_ATTRIBUTES = {"sqs:queue": "FifoQueue", "sns:topic": "FifoTopic"}
VALUE_KEYS = {"secretsmanager:secret": ("SecretString", "SecretBinary"), "ssm:parameter": ("Value",)}
TYPE_WORDS = {
    "str": "text (quote it)",
    "int": "a number",
    "bool": "true or false",
    "dict": "a mapping",
    "list": "a list",
}


@dataclass(frozen=True)
class Call:
    service: str
    operation: str
    arguments: Mapping[str, Any]


def service_of(resource: ResourcePlan) -> str:
    return resource.kind.partition(":")[0]


def create_call(resource: ResourcePlan, value: str | None = None) -> Call:
    """`value` is the seed of a secret or a parameter."""
    operation, name_key = CREATE_OPERATIONS[resource.kind]
    arguments = _with_text_attributes({**resource.arguments, name_key: resource.name})
    if resource.kind in FIFO_ATTRIBUTES and resource.name.endswith(".fifo"):
        if isinstance(attributes := arguments.setdefault("Attributes", {}), dict):
            attributes.setdefault(FIFO_ATTRIBUTES[resource.kind], "true")
    elif resource.kind == "dynamodb:table":
        arguments = _table_defaults(arguments) | arguments
    elif resource.kind in VALUE_KEYS and not arguments.keys() & VALUE_KEYS[resource.kind]:
        arguments[VALUE_KEYS[resource.kind][0]] = value or secrets.token_hex(16)
    if resource.kind == "s3:bucket" and resource.region != REGION:
        arguments.setdefault("CreateBucketConfiguration", {"LocationConstraint": resource.region})
    if resource.kind == "ssm:parameter":
        arguments.setdefault("Type", "String")
    return Call(service_of(resource), operation, arguments)


def subscribe_call(queue: ResourcePlan, subscription: SubscriptionPlan, topic: ResourcePlan) -> Call:
    ends = {"TopicArn": resource_arn(topic), "Protocol": "sqs", "Endpoint": resource_arn(queue)}
    return Call("sns", "subscribe", _with_text_attributes({**subscription.arguments, **ends}))


def dead_letter_arn(resource: ResourcePlan) -> object:
    """What a queue's redrive policy names, if it has a well-formed one."""
    try:
        return json.loads(create_call(resource).arguments["Attributes"]["RedrivePolicy"])["deadLetterTargetArn"]
    except (KeyError, TypeError, ValueError):
        return None


def argument_mistakes(client: Any, call: Call) -> Iterator[str]:
    """What boto3 would refuse. Its own report quotes the values, which may be secret."""
    from botocore.validate import ParamValidator

    model = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[call.operation])
    for reason, path, details in ParamValidator().validate(dict(call.arguments), model.input_shape)._errors:
        place = f"with{path}"
        if reason == "unknown field":
            name = str(details["unknown_param"])
            yield f"{call.operation} has no {name!r} in {place}; {suggest(name, details['valid_names'])}"
        elif reason == "missing required field":
            yield f"{place} needs {details['required_name']!r}"
        elif reason == "invalid type":
            words = [word for name, word in TYPE_WORDS.items() if f"<class '{name}'>" in details["valid_types"]]
            yield f"{place} must be {' or '.join(words) or 'of another type'}"
        elif reason in ("invalid length", "invalid range"):
            yield f"{place} must be at least {details['min_allowed']}{' long' if reason == 'invalid length' else ''}"
        else:
            yield f"{place} is wrong: {reason}"


def _with_text_attributes(arguments: dict[str, Any]) -> dict[str, Any]:
    """SQS and SNS want every attribute as text, though it be a number, a flag or a policy."""
    if isinstance(attributes := arguments.get("Attributes"), Mapping):
        arguments["Attributes"] = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in attributes.items()
        }
    return arguments


def _table_defaults(arguments: Mapping[str, Any]) -> dict[str, Any]:
    defaults: dict[str, Any] = {"KeySchema": [{"AttributeName": "id", "KeyType": "HASH"}]}
    keys = list(mappings_in(arguments.get("KeySchema", defaults["KeySchema"])))
    for kind in ("GlobalSecondaryIndexes", "LocalSecondaryIndexes"):
        keys += [key for index in mappings_in(arguments.get(kind)) for key in mappings_in(index.get("KeySchema"))]
    names = dict.fromkeys(str(key.get("AttributeName")) for key in keys)
    defaults["AttributeDefinitions"] = [{"AttributeName": name, "AttributeType": "S"} for name in names]
    if "ProvisionedThroughput" not in arguments:
        defaults["BillingMode"] = "PAY_PER_REQUEST"
    return defaults


def mappings_in(value: object) -> list[Mapping[str, Any]]:
    """The well-formed part of a list that a user wrote. `argument_mistakes` reports the rest."""
    return [entry for entry in value if isinstance(entry, Mapping)] if isinstance(value, list | tuple) else []
