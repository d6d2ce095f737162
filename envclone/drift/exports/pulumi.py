"""The output of `pulumi stack export`. A secret is never looked into, even after `--show-secrets`."""

import json
from collections.abc import Iterable
from typing import Any

from envclone.drift.exports.kubernetes import read_objects
from envclone.drift.exports.values import at, is_sealed, mapping, members, text, whole, words
from envclone.drift.production import Gap, Production, Resource, Service
from envclone.drift.traits import exported_traits

AWS_RESOURCES = {
    "aws:sqs/queue:Queue": "sqs:queue",
    "aws:sns/topic:Topic": "sns:topic",
    "aws:s3/bucket:Bucket": "s3:bucket",
    "aws:s3/bucketV2:BucketV2": "s3:bucket",
    "aws:dynamodb/table:Table": "dynamodb:table",
    "aws:secretsmanager/secret:Secret": "secretsmanager:secret",
    "aws:ssm/parameter:Parameter": "ssm:parameter",
}
MANAGED = (
    *("aws:rds/instance:Instance", "aws:rds/cluster:Cluster", "aws:docdb/cluster:Cluster", "aws:msk/cluster:Cluster"),
    *("aws:elasticache/cluster:Cluster", "aws:elasticache/replicationGroup:ReplicationGroup", "aws:mq/broker:Broker"),
    "aws:opensearch/domain:Domain",
)
MANAGED_ADDRESSES = ("address", "endpoint", "primaryEndpointAddress", "readerEndpoint", "clusterAddress")
TASK = "aws:ecs/taskDefinition:TaskDefinition"
HIDDEN = "the export holds them as a secret, or not at all"
HELM_RELEASE = "kubernetes:helm.sh/v3:Release"
"""Unlike a Chart, it keeps its objects out of the stack."""


def deployment_of(document: Any) -> dict[str, Any]:
    """A state file of the local backend will do too."""
    found = mapping(document, "deployment") or mapping(document, "checkpoint", "latest")
    return found if "manifest" in found or "resources" in found else {}


def read_stacks(deployments: Iterable[dict[str, Any]]) -> Production:
    entries = [
        (text(each, "type") or "", (text(each, "urn") or "").rpartition("::")[2], _properties(each), each)
        for deployment in deployments
        for each in members(deployment, "resources")
        if not at(each, "delete")
    ]
    cluster = _cluster([(kind, name, own) for kind, name, own, _ in entries if kind.startswith("kubernetes:")])
    tasks = [own for kind, _, own, _ in entries if kind == TASK]
    services, resources = cluster.services, list[Resource]()
    for kind, name, own, entry in entries:
        if kind in AWS_RESOURCES:
            resources.append(_resource(AWS_RESOURCES[kind], name, own))
        elif kind == "aws:ecs/service:Service":
            services.append(_ecs_service(name, own, tasks, cluster.gaps))
        elif kind == "aws:lambda/function:Function":
            services.append(_function(name, own))
        elif kind == "docker:index/container:Container":
            # Its outputs add the image's own settings, and name the image by its id.
            services.append(_container(name, own | mapping(entry, "inputs")))
        elif kind in MANAGED:
            hosts = [host.partition(":")[0] for key in MANAGED_ADDRESSES if (host := text(own, key))]
            services.append(Service(name, hosts, is_outside=True))
        elif kind == HELM_RELEASE or (at(entry, "custom") and not kind.startswith((TASK, "pulumi:", "kubernetes:"))):
            cluster.gaps.append(Gap("resource", kind, "this type is not read"))
    return Production("a Pulumi stack export", services, resources, gaps=cluster.gaps)


def _cluster(entries: list[tuple[str, str, dict[str, Any]]]) -> Production:
    """Pulumi adds a random suffix to an object's name, so a workload also goes by its name in the program."""
    objects, in_program = [], {}
    for kind, name, own in entries:
        metadata = {"name": name, **mapping(own, "metadata")}
        objects.append({"kind": kind.rpartition(":")[2], **own, "metadata": metadata})
        in_program[text(metadata, "name")] = name
    cluster = read_objects(objects)
    for service in cluster.services:
        service.aliases.append(in_program.get(service.name, service.name))
    return cluster


def _properties(entry: Any) -> dict[str, Any]:
    outputs = mapping(entry, "outputs")
    return mapping(entry, "inputs") | {key: value for key, value in outputs.items() if value is not None}


def _resource(kind: str, name: str, own: dict[str, Any]) -> Resource:
    physical = text(own, "name") or text(own, "bucket")
    addresses = frozenset(filter(None, (physical, text(own, "url"), text(own, "arn"))))
    return Resource(kind, name, (physical,) if physical else (), addresses, exported_traits(kind, own))


def _named(name: str, own: dict[str, Any]) -> Service:
    return Service(name, [physical] if (physical := text(own, "name")) else [])


def _ecs_service(name: str, own: dict[str, Any], tasks: list[dict[str, Any]], gaps: list[Gap]) -> Service:
    service, wanted = _named(name, own), text(own, "taskDefinition")
    service.replicas = whole(own, "desiredCount")
    task = next((each for each in tasks if wanted and wanted in _task_names(each)), None)
    try:
        containers = members(json.loads(text(task, "containerDefinitions") or "[]"))
    except (ValueError, RecursionError):
        containers = []
    if not containers:
        service.unknown |= dict.fromkeys(("image", "settings"), "its task definition is secret, or not in the export")
        return service
    main, *others = sorted(containers, key=lambda each: text(each, "name") not in (name, *service.aliases))
    if others:
        names = ", ".join(text(each, "name") or "?" for each in others)
        gaps.append(Gap("service", name, f"its other containers are not compared: {names}"))
    service.image, service.arguments = text(main, "image"), words(main, "entryPoint", "command")
    service.settings = {text(each, "name") or "": text(each, "value") for each in members(main, "environment")}
    service.settings |= {text(each, "name") or "": None for each in members(main, "secrets")}
    if members(main, "environmentFiles"):
        service.unknown["settings"] = "production's environmentFiles are not read"
    return service


def _task_names(task: dict[str, Any]) -> tuple[str | None, ...]:
    family = text(task, "family")
    return text(task, "arn"), text(task, "arnWithoutRevision"), family, f"{family}:{whole(task, 'revision')}"


def _function(name: str, own: dict[str, Any]) -> Service:
    service = _named(name, own)
    service.image = text(own, "imageUri") or None
    service.unknown["replicas"] = "production scales it automatically"
    variables = mapping(own, "environment", "variables")
    # Pulumi's own note of which inputs were left to their defaults.
    service.settings = {key: text(value) for key, value in variables.items() if key != "__defaults"}
    if is_sealed(at(own, "environment")) or is_sealed(at(own, "environment", "variables")):
        service.unknown["settings"] = HIDDEN
    return service


def _container(name: str, own: dict[str, Any]) -> Service:
    service = _named(name, own)
    service.aliases += _network_aliases(own)
    image = text(own, "image") or ""
    service.image, service.replicas = None if image.startswith("sha256:") else image, 1
    service.arguments = words(own, "entrypoints", "command")
    pairs = [each.partition("=") for each in members(own, "envs") if isinstance(each, str)]
    service.settings = {key: value for key, _, value in pairs}
    if is_sealed(at(own, "envs")) or len(pairs) < len(members(own, "envs")):
        service.unknown["settings"] = HIDDEN
    return service


def _network_aliases(own: dict[str, Any]) -> list[str]:
    found = (alias for network in members(own, "networksAdvanced") for alias in members(network, "aliases"))
    return [alias for alias in found if isinstance(alias, str)]
