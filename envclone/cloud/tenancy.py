"""What makes a plan one clone's own: its account and bucket names in a shared cloud, and no key of the caller's."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

from envclone.cloud.addresses import DUMMY_KEY
from envclone.graph.plan import Plan, ResourcePlan, ServicePlan

LONGEST_BUCKET = 63
TOKEN_VARIABLE = "LOCALSTACK_AUTH_TOKEN"
KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN")
# Shorter ones are placeholders, which may well be in use for something else, such as MinIO.
SHORTEST_REAL_KEY = 16


def for_clone(plan: Plan, clone_id: str, environment: Mapping[str, str]) -> Plan:
    """Raises if a shared cloud does not answer, or does not prove to be an emulator."""
    if (cloud := plan.cloud) is None:
        return plan
    if cloud.kind == "container":
        cloud = replace(cloud, token=environment.get(TOKEN_VARIABLE) or None)
    if cloud.kind == "shared":
        from envclone.cloud.health import services_of_emulator

        cloud = replace(cloud, account=str(10**11 + int(clone_id, 16) % (9 * 10**11)), prefix=f"{clone_id}-")
        services_of_emulator(cloud.which, cloud.account, cloud.location)

    def placed(resource: ResourcePlan) -> ResourcePlan:
        name = bucket_name(resource.name, cloud.prefix) if resource.kind == "s3:bucket" else resource.name
        return replace(resource, name=name, written_name=resource.name, account=cloud.account, region=cloud.region)

    keys = {key for name in KEY_VARIABLES if len(key := environment.get(name, "")) >= SHORTEST_REAL_KEY}
    services = tuple(_without(keys, service) for service in plan.services)
    return replace(plan, cloud=cloud, resources=tuple(map(placed, plan.resources)), services=services)


def bucket_name(name: str, prefix: str) -> str:
    if name.startswith(prefix):
        return name
    if len(prefix + name) <= LONGEST_BUCKET or len(name) > LONGEST_BUCKET:
        return prefix + name
    return (prefix + name)[: LONGEST_BUCKET - 8] + hashlib.sha256(name.encode()).hexdigest()[:8]


def _without(keys: set[str], service: ServicePlan) -> ServicePlan:
    """Compose files often pass the caller's keys on, since LocalStack takes any."""
    container = service.container
    if container:
        environment = {name: DUMMY_KEY if value in keys else value for name, value in container.environment.items()}
        container = replace(container, environment=environment)
    env = {name: DUMMY_KEY if value in keys else value for name, value in service.env.items()}
    return replace(service, env=env, container=container)
