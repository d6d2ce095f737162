"""Making a clone's AWS resources, and adopting those that its services make."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from envclone.cloud.addresses import resource_arn, with_references
from envclone.cloud.arguments import (
    VALUE_KEYS,
    Call,
    argument_mistakes,
    create_call,
    dead_letter_arn,
    service_of,
    subscribe_call,
)
from envclone.cloud.clients import MOST_CONNECTIONS, isolated_client
from envclone.cloud.saved import saved_resources
from envclone.cloud.seed_files import SeedFile
from envclone.cloud.seeds import seed_calls, seed_value
from envclone.graph.plan import ResourcePlan
from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem

LOOKUPS = {
    "sqs:queue": ("get_queue_url", "QueueName"),
    "sns:topic": ("get_topic_attributes", "TopicArn"),
    "s3:bucket": ("head_bucket", "Bucket"),
    "dynamodb:table": ("describe_table", "TableName"),
    "secretsmanager:secret": ("describe_secret", "SecretId"),
    "ssm:parameter": ("get_parameter", "Name"),
}
REFUSED_INPUT = (400, 404, 409)
THROTTLED_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)


class Provisioner:
    """Building one is slow and needs no emulator, so it can be done while the emulator starts."""

    def __init__(self, resources: Sequence[ResourcePlan], endpoint: str, state: Path | None = None) -> None:
        self._resources = {resource.product: with_references(resource, resources) for resource in resources}
        self._endpoint = endpoint
        self._clients = {
            name: isolated_client(name, endpoint, region=resources[0].region)
            for name in sorted(set(map(service_of, resources)))
        }
        self.start_from(state)

    def start_from(self, state: Path | None) -> None:
        """Leave alone what the emulator loads from that state folder. Only resources added since are made."""
        saved = saved_resources(state)
        self._loaded = {product for product, each in self._resources.items() if (each.kind, each.name) in saved}

    def create(self) -> None:
        """Make, subscribe and seed all that does not depend on an existing resource."""
        resources = [resource for resource in self._new_resources() if not resource.existing]
        calls = {resource.product: self._create_call(resource) for resource in resources}
        self._check_arguments(calls)
        with self._connections():
            for stage in _creation_stages(resources):
                _in_parallel(lambda resource: self._call(resource, "create", calls[resource.product]), stage)
            self._subscribe_and_seed(adopting=False)

    def adopt(self) -> None:
        """Find the existing resources, and finish what had to wait for them."""
        with self._connections():
            _in_parallel(self._look_up, [resource for resource in self._new_resources() if resource.existing])
            self._subscribe_and_seed(adopting=True)

    def _new_resources(self) -> list[ResourcePlan]:
        return [resource for product, resource in self._resources.items() if product not in self._loaded]

    @staticmethod
    def _create_call(resource: ResourcePlan) -> Call:
        if resource.seed and resource.kind in VALUE_KEYS:
            return create_call(resource, seed_value(resource, SeedFile(resource.seed, str(resource.seed))))
        return create_call(resource)

    def _subscriptions(self) -> Iterator[tuple[ResourcePlan, ResourcePlan, Call]]:
        for queue in self._resources.values():
            for subscription in queue.subscriptions:
                topic = self._resources[subscription.topic]
                if not {queue.product, topic.product} <= self._loaded:
                    yield queue, topic, subscribe_call(queue, subscription, topic)

    def _check_arguments(self, create_calls: Mapping[str, Call]) -> None:
        calls = [(self._resources[product], call) for product, call in create_calls.items()]
        calls += [(queue, call) for queue, _, call in self._subscriptions()]
        if problems := [
            Problem("bad-aws-arguments", f"{resource.product}: {mistake}", resource.location)
            for resource, call in calls
            for mistake in argument_mistakes(self._clients[call.service], call)
        ]:
            raise InputError(*problems)

    def _subscribe_and_seed(self, *, adopting: bool) -> None:
        # A topic keeps no messages, so its seed waits for the last of its subscribers.
        seeded_late = {product for product, resource in self._resources.items() if resource.existing}
        for queue, topic, call in self._subscriptions():
            if late := queue.existing or topic.existing:
                seeded_late.add(topic.product)
            if late == adopting:
                self._call(queue, "subscribe", call)
        due = [
            resource
            for resource in self._new_resources()
            if resource.seed
            and (resource.product in seeded_late) == adopting
            and (adopting or resource.kind not in VALUE_KEYS)
        ]
        # A queue gets its own seed before its topics' seeds, in the same order every time.
        _in_parallel(self._seed, [resource for resource in due if resource.kind != "sns:topic"])
        for topic in (resource for resource in due if resource.kind == "sns:topic"):
            self._seed(topic)

    def _seed(self, resource: ResourcePlan) -> None:
        assert resource.seed
        seed = SeedFile(resource.seed, str(resource.seed))
        table = self._look_up(resource)["Table"] if resource.kind == "dynamodb:table" else {}
        try:
            for call in seed_calls(resource, seed, self._endpoint, table):
                reply = self._call_until_processed(resource, call)
                if left_out := reply.get("Failed") or reply.get("UnprocessedItems"):
                    reason = left_out[0].get("Message") if isinstance(left_out, list) else "it was throttled"
                    raise _failure(resource, f"the emulator took only part of the seed of {resource.product}: {reason}")
        except OSError as error:
            raise seed.refusal(f"cannot be read: {error.strerror}") from None

    def _call_until_processed(self, resource: ResourcePlan, call: Call) -> Any:
        """DynamoDB may hand back part of a batch, which its caller is to send again."""
        reply = self._call(resource, "seed", call)
        for pause in THROTTLED_PAUSES:
            if not (left_out := reply.get("UnprocessedItems")):
                break
            time.sleep(pause)
            reply = self._call(resource, "seed", replace(call, arguments={"RequestItems": left_out}))
        return reply

    def _look_up(self, resource: ResourcePlan) -> Any:
        operation, key = LOOKUPS[resource.kind]
        arguments = {key: resource_arn(resource) if key == "TopicArn" else resource.name}
        try:
            return self._call(resource, "find", Call(service_of(resource), operation, arguments))
        except InputError:
            message = (
                f"{resource.product} is marked `existing`, but no {resource.kind} named {resource.name!r} was there "
                "once every service was ready; create it in a job, or remove `existing`"
            )
            raise _failure(resource, message) from None

    def _call(self, resource: ResourcePlan, purpose: str, call: Call) -> Any:
        from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
        from botocore.parsers import ResponseParserError

        try:
            return getattr(self._clients[call.service], call.operation)(**call.arguments)
        except ClientError as error:
            reason = str(error)
            is_input = error.response["ResponseMetadata"].get("HTTPStatusCode") in REFUSED_INPUT
        except ParamValidationError:
            # The other arguments have been checked already.
            reason, is_input = "AWS does not allow that name; give it another with `name:`", True
        except (BotoCoreError, ResponseParserError) as error:
            reason, is_input = f"the emulator failed: {error}", False
        for key in VALUE_KEYS.get(resource.kind, ()):
            if value := call.arguments.get(key):
                reason = reason.replace(str(value), "***")
        message = f"cannot {purpose} {resource.product} ({resource.kind} {resource.name!r}): {reason}"
        if is_input:
            raise InputError(Problem("bad-aws-arguments", message, resource.location))
        raise _failure(resource, message)

    @contextmanager
    def _connections(self) -> Iterator[None]:
        """A closed client drops its sockets, and opens new ones when it is next used."""
        try:
            yield
        finally:
            for client in self._clients.values():
                client.close()


def _failure(resource: ResourcePlan, message: str) -> CloneError:
    return CloneError(Problem(CloneError.code, message, resource.location))


def _creation_stages(resources: Sequence[ResourcePlan]) -> Iterator[list[ResourcePlan]]:
    secrets = [resource for resource in resources if resource.kind == "secretsmanager:secret"]
    waiting = [resource for resource in resources if resource.kind != "secretsmanager:secret"]
    while waiting:
        # A dead-letter queue must be there before the queue that names it. The emulator refuses a cycle.
        missing = [resource_arn(resource) for resource in waiting]
        stage = [resource for resource in waiting if dead_letter_arn(resource) not in missing] or waiting
        yield stage
        waiting = [resource for resource in waiting if resource not in stage]
    # The emulator takes a secret's short ARN for the oldest secret that starts so: `db` must precede `db-admin`.
    for secret in sorted(secrets, key=lambda resource: resource.name):
        yield [secret]


def _in_parallel(action: Callable[[ResourcePlan], object], resources: Sequence[ResourcePlan]) -> None:
    """Try them all, and report together the problems of the first kind met."""
    with ThreadPoolExecutor(MOST_CONNECTIONS) as pool:
        futures = [pool.submit(action, resource) for resource in resources]
    errors: list[EnvcloneError] = []
    for future in futures:
        try:
            future.result()
        except EnvcloneError as error:
            errors.append(error)
    if errors:
        kind = type(errors[0])
        raise kind(*(problem for error in errors if isinstance(error, kind) for problem in error.problems))
