"""Where AWS clients and resources are, known before anything exists. The keeper imports this."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from envclone.graph.cloud_plan import ACCOUNT as ACCOUNT
from envclone.graph.cloud_plan import REGION as REGION
from envclone.graph.cloud_plan import CloudPlan
from envclone.graph.plan import ResourcePlan
from envclone.model.references import expand

DUMMY_KEY = "test"
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true"}
ACCOUNT_VARIABLES = (
    "AWS_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN",
    "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ROLE_", "AWS_WEB_IDENTITY_", "AWS_CONTAINER_", "AWS_ENDPOINT_URL",
    "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
)  # fmt: skip

# A secret's full ARN ends in random letters. AWS accepts it without them.
ARN_FORMATS = {
    "sqs:queue": "arn:aws:sqs:{region}:{account}:{name}",
    "sns:topic": "arn:aws:sns:{region}:{account}:{name}",
    "s3:bucket": "arn:aws:s3:::{name}",
    "dynamodb:table": "arn:aws:dynamodb:{region}:{account}:table/{name}",
    "secretsmanager:secret": "arn:aws:secretsmanager:{region}:{account}:secret:{name}",
    "ssm:parameter": "arn:aws:ssm:{region}:{account}:parameter/{name}",
}
URL_PATHS = {"sqs:queue": "/{account}/{name}", "s3:bucket": "/{name}"}


def client_environment(endpoint: str, cloud: CloudPlan | None = None) -> dict[str, str]:
    """What sends an SDK or the AWS CLI to `endpoint`. Inherited AWS_* variables must be dropped first."""
    cloud = cloud or CloudPlan()
    return {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": DUMMY_KEY if cloud.account == ACCOUNT else cloud.account,
        "AWS_SECRET_ACCESS_KEY": DUMMY_KEY,
        "AWS_REGION": cloud.region,
        "AWS_DEFAULT_REGION": cloud.region,
        **NO_METADATA,
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        # DynamoDB's discovery would hand out the emulator's own port, past the hub. SDKs spell this in two ways.
        "AWS_ENABLE_ENDPOINT_DISCOVERY": "false",
        "AWS_ENDPOINT_DISCOVERY_ENABLED": "false",
    }


def resource_arn(resource: ResourcePlan) -> str:
    name = resource.name.removeprefix("/") if resource.kind == "ssm:parameter" else resource.name
    return ARN_FORMATS[resource.kind].format(region=resource.region, account=resource.account, name=name)


def resource_attributes(resource: ResourcePlan, endpoint: str) -> dict[str, str]:
    """The values of a resource's references. Only queues and buckets have a URL; the rest give the endpoint."""
    address = urlsplit(endpoint)
    path = URL_PATHS.get(resource.kind, "").format(account=resource.account, name=resource.name)
    return {
        "name": resource.name,
        "arn": resource_arn(resource),
        "url": endpoint.rstrip("/") + path,
        "host": address.hostname or "",
        "port": str(address.port or (443 if address.scheme == "https" else 80)),
    }


def with_references(resource: ResourcePlan, resources: Sequence[ResourcePlan]) -> ResourcePlan:
    """Fill in the names and ARNs that its `with` arguments refer to."""

    def lookup(name: str) -> str:
        product, _, attribute = name.rpartition(".")
        if product.startswith("self."):
            product = resource.product.rpartition(".")[0] + product.removeprefix("self")
        named = next(other for other in resources if other.product == product)
        return resource_arn(named) if attribute == "arn" else named.name

    def filled(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: filled(part) for key, part in value.items()}
        if isinstance(value, list):
            return [filled(part) for part in value]
        return expand(value, lookup) if isinstance(value, str) else value

    subscriptions = tuple(replace(each, arguments=filled(each.arguments)) for each in resource.subscriptions)
    return replace(resource, arguments=filled(resource.arguments), subscriptions=subscriptions)


def leads_to_an_account(variable: str) -> bool:
    """Whether an SDK would take credentials or an endpoint from it, before or beside the clone's."""
    return variable.startswith(ACCOUNT_VARIABLES)
