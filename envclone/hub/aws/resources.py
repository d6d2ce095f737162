"""Which of a clone's products an AWS call names."""

from collections.abc import Callable, Iterator, Mapping

from envclone.hub.aws.calls import AwsCall

Resources = Mapping[tuple[str, str], str]
Parameters = Mapping[str, object]


def _strings(parameters: Parameters, *keys: str) -> Iterator[str]:
    """The strings under those keys, whether they stand alone, in a list, or as the keys of a map."""
    for key in keys:
        value = parameters.get(key)
        yield from (item for item in (value if isinstance(value, list | dict) else [value]) if isinstance(item, str))


def _queues(parameters: Parameters) -> Iterator[str]:
    for url_or_name in _strings(parameters, "QueueUrl", "QueueName"):
        yield url_or_name.rstrip("/").rpartition("/")[2]


def _topics(parameters: Parameters) -> Iterator[str]:
    for arn in _strings(parameters, "TopicArn", "TargetArn", "SubscriptionArn", "ResourceArn", "Name"):
        yield arn.split(":", 5)[-1].partition(":")[0]


def _buckets(parameters: Parameters) -> Iterator[str]:
    return _strings(parameters, "Buckets")


def _tables(parameters: Parameters) -> Iterator[str]:
    for arn_or_name in _strings(parameters, "TableName", "RequestItems", "ResourceArn"):
        yield arn_or_name.rpartition(":table/")[2]
    transaction = parameters.get("TransactItems")
    for item in transaction if isinstance(transaction, list) else ():
        for step in item.values() if isinstance(item, dict) else ():
            if isinstance(step, dict):
                yield from _tables({"TableName": step.get("TableName")})


def _secrets(parameters: Parameters) -> Iterator[str]:
    for arn_or_name in _strings(parameters, "SecretId", "SecretIdList", "Name"):
        _, is_arn, name = arn_or_name.rpartition(":secret:")
        if is_arn:
            yield name.rpartition("-")[0]  # A full ARN ends in a random suffix, and a partial one does not.
        yield name


def _ssm_parameters(parameters: Parameters) -> Iterator[str]:
    for reference in _strings(parameters, "Name", "Names"):
        name = reference.split(":", 5)[-1].removeprefix("parameter") if reference.startswith("arn:") else reference
        name = name.partition(":")[0].removeprefix("/")  # What follows a colon is a version or a label.
        yield from (name, f"/{name}")


NAMES_BY_KIND: Mapping[str, Callable[[Parameters], Iterator[str]]] = {
    "sqs:queue": _queues,
    "sns:topic": _topics,
    "s3:bucket": _buckets,
    "dynamodb:table": _tables,
    "secretsmanager:secret": _secrets,
    "ssm:parameter": _ssm_parameters,
}


def products_possible(call: AwsCall, resources: Resources) -> list[str]:
    """Those that it may have named in a body that the hub did not read."""
    return [product for (kind, _), product in resources.items() if call.service in (None, kind.partition(":")[0])]


def products_named(call: AwsCall, resources: Resources) -> list[str]:
    """In the order that the call names them. A batch or a copy can name several."""
    return [
        resources[kind, name]
        for kind, names in NAMES_BY_KIND.items()
        if call.service in (None, kind.partition(":")[0])
        for name in names(call.parameters)
        if (kind, name) in resources
    ]
