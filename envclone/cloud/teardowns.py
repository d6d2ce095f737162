"""Removals that take more than one call. Each returns False if there was nothing left for it to do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import jmespath  # type: ignore[import-untyped]
from botocore.exceptions import ClientError, WaiterError

OBJECTS_PER_CALL = 1000


def listed(client: Any, operation: str, search: str, **arguments: object) -> list[Any]:
    pages: Iterator[Any]
    if client.can_paginate(operation):
        pages = client.get_paginator(operation).paginate(**arguments)
    else:
        pages = _pages(getattr(client, operation), arguments)
    return [item for page in pages for item in jmespath.search(search, page) or ()]


def _pages(call: Callable[..., Any], arguments: Mapping[str, object]) -> Iterator[Any]:
    """boto3 has no paginator for Firehose's listing, nor for most of EventBridge's."""
    onward: dict[str, str] = {}
    while True:
        yield (page := call(**arguments, **onward))
        last, onward = onward, {"NextToken": page["NextToken"]} if page.get("NextToken") else {}
        if page.get("HasMoreDeliveryStreams") and page.get("DeliveryStreamNames"):
            onward = {"ExclusiveStartDeliveryStreamName": page["DeliveryStreamNames"][-1]}
        if onward in ({}, last):
            return


def remove_stack(client: Any, name: Mapping[str, str], connect: Callable[[str], Any]) -> bool:
    """One that took over another account's bucket is left, since it would take that bucket with it."""
    if buckets := set(_buckets_of_stack(client, name["StackName"])):
        s3 = connect("s3")
        if any(_exists(s3, bucket) for bucket in buckets.difference(listed(s3, "list_buckets", "Buckets[].Name"))):
            return False
    client.delete_stack(**name)
    with suppress(WaiterError):  # What a stack fails to delete is found under its own service.
        client.get_waiter("stack_delete_complete").wait(**name, WaiterConfig={"Delay": 0.2, "MaxAttempts": 150})
    return True


def _buckets_of_stack(client: Any, stack: str) -> Iterator[str]:
    search = "StackResourceSummaries[?PhysicalResourceId].{kind: ResourceType, name: PhysicalResourceId}"
    for resource in listed(client, "list_stack_resources", search, StackName=stack):
        if resource["kind"] == "AWS::S3::Bucket":
            yield resource["name"]
        elif resource["kind"] == "AWS::CloudFormation::Stack":
            with suppress(ClientError):  # It may be gone already.
                yield from _buckets_of_stack(client, resource["name"])


def _exists(s3: Any, bucket: str) -> bool:
    try:
        s3.head_bucket(Bucket=bucket)
    except ClientError as error:
        return bool(error.response["ResponseMetadata"].get("HTTPStatusCode") != 404)
    return True


def _event_bus(client: Any, name: Mapping[str, str]) -> bool:
    bus = {"EventBusName": name["Name"]}
    rules = listed(client, "list_rules", "Rules[].Name", **bus)
    for rule in rules:
        if targets := listed(client, "list_targets_by_rule", "Targets[].Id", Rule=rule, **bus):
            client.remove_targets(Rule=rule, Ids=targets, Force=True, **bus)
        client.delete_rule(Name=rule, Force=True, **bus)
    if name["Name"] == "default":
        return bool(rules)
    client.delete_event_bus(**name)
    return True


def _bucket(client: Any, name: Mapping[str, str]) -> bool:
    for upload in listed(client, "list_multipart_uploads", "Uploads[].{Key: Key, UploadId: UploadId}", **name):
        client.abort_multipart_upload(**name, **upload)
    locks = {}
    with suppress(ClientError):
        if client.get_object_lock_configuration(**name).get("ObjectLockConfiguration", {}).get("ObjectLockEnabled"):
            locks = {"BypassGovernanceRetention": True}
    for listing, search in (
        ("list_object_versions", "[Versions, DeleteMarkers][].{Key: Key, VersionId: VersionId}"),
        ("list_objects_v2", "Contents[].{Key: Key}"),
    ):
        objects = listed(client, listing, search, **name)
        for each in objects if locks else ():
            with suppress(ClientError):  # A delete marker has no hold.
                client.put_object_legal_hold(**name, **each, LegalHold={"Status": "OFF"})
        for start in range(0, len(objects), OBJECTS_PER_CALL):
            client.delete_objects(**name, **locks, Delete={"Objects": objects[start : start + OBJECTS_PER_CALL]})
    client.delete_bucket(**name)
    return True


def _table(client: Any, name: Mapping[str, str]) -> bool:
    if client.describe_table(**name)["Table"].get("DeletionProtectionEnabled"):
        client.update_table(**name, DeletionProtectionEnabled=False)
    client.delete_table(**name)
    return True


def _secret(client: Any, name: Mapping[str, str]) -> bool:
    if client.describe_secret(**name).get("DeletedDate"):
        client.restore_secret(**name)
    client.delete_secret(**name, ForceDeleteWithoutRecovery=True)
    return True


def _key(client: Any, name: Mapping[str, str]) -> bool:
    """KMS has no way to delete one at once."""
    key = client.describe_key(**name)["KeyMetadata"]
    if key["KeyState"].startswith("Pending") and key["KeyState"].endswith("Deletion"):
        return False
    if key.get("KeyManager") == "AWS":
        return False
    client.schedule_key_deletion(**name, PendingWindowInDays=7)
    return True


def _instance_profile(client: Any, name: Mapping[str, str]) -> bool:
    for role in client.get_instance_profile(**name)["InstanceProfile"]["Roles"]:
        client.remove_role_from_instance_profile(**name, RoleName=role["RoleName"])
    client.delete_instance_profile(**name)
    return True


def _identity(client: Any, name: Mapping[str, str]) -> bool:
    kind = next(iter(name)).removesuffix("Name").lower()
    for arn in listed(client, f"list_attached_{kind}_policies", "AttachedPolicies[].PolicyArn", **name):
        getattr(client, f"detach_{kind}_policy")(**name, PolicyArn=arn)
    for policy in listed(client, f"list_{kind}_policies", "PolicyNames", **name):
        getattr(client, f"delete_{kind}_policy")(**name, PolicyName=policy)
    if kind == "user":
        for key in listed(client, "list_access_keys", "AccessKeyMetadata[].AccessKeyId", **name):
            client.delete_access_key(**name, AccessKeyId=key)
        for group in listed(client, "list_groups_for_user", "Groups[].GroupName", **name):
            client.remove_user_from_group(**name, GroupName=group)
    getattr(client, f"delete_{kind}")(**name)
    return True


def _policy(client: Any, name: Mapping[str, str]) -> bool:
    for version in listed(client, "list_policy_versions", "Versions[?!IsDefaultVersion].VersionId", **name):
        client.delete_policy_version(**name, VersionId=version)
    client.delete_policy(**name)
    return True


TEARDOWNS: Mapping[str, Callable[[Any, Mapping[str, str]], bool]] = {
    "event_bus": _event_bus,
    "bucket": _bucket,
    "table": _table,
    "secret": _secret,
    "key": _key,
    "instance_profile": _instance_profile,
    "identity": _identity,
    "policy": _policy,
}
