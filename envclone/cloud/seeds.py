"""A resource's seed data as the boto3 calls that load it. Nothing here imports boto3."""

import json
import mimetypes
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from envclone.cloud.addresses import resource_arn, resource_attributes
from envclone.cloud.arguments import VALUE_KEYS, Call, create_call
from envclone.cloud.seed_files import Record, SeedFile, files_by_key, read_records, seed_problem
from envclone.cloud.table_seeds import table_items
from envclone.graph.plan import ResourcePlan
from envclone.model.errors import InputError, Problem

KILOBYTE = 1024
MOST_KILOBYTES = {"sqs:queue": 1024, "sns:topic": 256, "secretsmanager:secret": 64, "ssm:parameter": 8}
MESSAGES_PER_CALL = 10
ITEMS_PER_CALL = 25
MOST_PROBLEMS = 20
NOT_IN_A_MESSAGE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def seed_problems(resource: ResourcePlan, project: Path) -> list[Problem]:
    """What would stop the seed from loading, as far as that is known before anything runs."""
    if resource.seed is None:
        return []
    seed = SeedFile(resource.seed, os.path.relpath(resource.seed, project))
    if not os.path.exists(seed.path):  # noqa: PTH110 (Path.exists raises where a folder is forbidden)
        return [seed_problem(f"the seed of {resource.product}, {seed.shown_as}, does not exist", resource.location)]
    try:
        if resource.kind in VALUE_KEYS:
            seed_value(resource, seed)
        elif resource.kind == "dynamodb:table":
            table_items(seed, {} if resource.existing else create_call(resource).arguments)
        elif resource.kind == "s3:bucket":
            files_by_key(seed)
        else:
            _messages(resource, seed)
    except InputError as error:
        problems = list(error.problems[:MOST_PROBLEMS])
        if more := len(error.problems) - len(problems):
            problems.append(seed_problem(f"has {more:,} more problems", seed.at()))
        return problems
    return []


def seed_value(resource: ResourcePlan, seed: SeedFile) -> str:
    """The value of a secret or a parameter."""
    if given := sorted(resource.arguments.keys() & VALUE_KEYS[resource.kind]):
        message = f"{resource.product} has both a seed and with.{given[0]}; keep one"
        raise InputError(seed_problem(message, resource.location))
    text = seed.text()
    # Editors end a file with a line break, which is no part of a password. In a PEM key it is.
    value = text if "\n" in text.rstrip("\n") else text.rstrip("\n")
    if mistake := _size_mistake(value, resource.kind):
        raise seed.refusal(mistake)
    return value


def seed_calls(resource: ResourcePlan, seed: SeedFile, endpoint: str, table: Mapping[str, Any]) -> Iterator[Call]:
    """The calls that fill a resource, in order. `table` describes the keys, if it is a table."""
    name = resource.name
    match resource.kind:
        case "sqs:queue":
            url = resource_attributes(resource, endpoint)["url"]
            for entries in _message_batches(resource, seed, "MessageBody"):
                yield Call("sqs", "send_message_batch", {"QueueUrl": url, "Entries": entries})
        case "sns:topic":
            arn = resource_arn(resource)
            for entries in _message_batches(resource, seed, "Message"):
                yield Call("sns", "publish_batch", {"TopicArn": arn, "PublishBatchRequestEntries": entries})
        case "s3:bucket":
            for key, file in files_by_key(seed).items():
                body = {"Body": file.path.read_bytes(), "ContentType": _content_type(file.path)}
                yield Call("s3", "put_object", {"Bucket": name, "Key": key, **body})
        case "dynamodb:table":
            puts = [{"PutRequest": {"Item": item}} for item in table_items(seed, table)]
            for start in range(0, len(puts), ITEMS_PER_CALL):
                batch = {name: puts[start : start + ITEMS_PER_CALL]}
                yield Call("dynamodb", "batch_write_item", {"RequestItems": batch})
        case "secretsmanager:secret":
            value = seed_value(resource, seed)
            yield Call("secretsmanager", "put_secret_value", {"SecretId": name, "SecretString": value})
        case "ssm:parameter":
            yield Call("ssm", "put_parameter", {"Name": name, "Value": seed_value(resource, seed), "Overwrite": True})


def _content_type(path: Path) -> str:
    content_type, compression = mimetypes.guess_type(path.absolute())
    return content_type if content_type and not compression else "application/octet-stream"


def _messages(resource: ResourcePlan, seed: SeedFile) -> list[str]:
    if seed.path.is_dir():
        records = [Record(file.text().removesuffix("\n"), file.at()) for file in files_by_key(seed).values()]
    elif seed.suffix in (".json", ".jsonl"):
        records = read_records(seed)
    else:
        raise seed.refusal("cannot be read as messages; use a .jsonl file, a list in a .json file, or a folder")
    messages, problems = [], []
    for record in records:
        value = record.value
        messages.append(text := value if isinstance(value, str) else record.spelling or json.dumps(value))
        if character := NOT_IN_A_MESSAGE.search(text):
            problems.append(seed_problem(f"a message cannot hold U+{ord(character[0]):04X}", record.location))
        elif mistake := _size_mistake(text, resource.kind):
            problems.append(seed_problem(f"this message {mistake}", record.location))
    if problems:
        raise InputError(*problems)
    return messages


def _size_mistake(text: str, kind: str) -> str | None:
    if len(text.encode()) > MOST_KILOBYTES[kind] * KILOBYTE:
        return f"is larger than AWS's limit of {MOST_KILOBYTES[kind]} KB"
    return None if text else "is empty, which AWS does not allow"


def _message_batches(resource: ResourcePlan, seed: SeedFile, body_key: str) -> Iterator[list[dict[str, str]]]:
    """A whole batch is held to the size limit of one message."""
    batch: list[dict[str, str]] = []
    size = 0
    for number, text in enumerate(_messages(resource, seed)):
        length = len(text.encode())
        if len(batch) == MESSAGES_PER_CALL or size + length > MOST_KILOBYTES[resource.kind] * KILOBYTE:
            yield batch
            batch, size = [], 0
        entry = {"Id": str(number), body_key: text}
        if resource.name.endswith(".fifo"):
            entry |= {"MessageGroupId": "seed", "MessageDeduplicationId": f"{resource.kind}:{resource.name}:{number}"}
        batch.append(entry)
        size += length
    if batch:
        yield batch
