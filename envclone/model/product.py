"""A contract's `provides` and `consumes`: a product, and a use of one."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from envclone.model.fields import (
    FilePath,
    Json,
    Text,
    VariableName,
    as_list,
    described,
    matching,
    one_of,
    whole_number,
)
from envclone.model.references import references_in
from envclone.model.section import InvalidKeyError, Section
from envclone.model.source import Ref

AWS_KINDS = ("sqs:queue", "sns:topic", "s3:bucket", "dynamodb:table", "secretsmanager:secret", "ssm:parameter")
MESSAGE_KINDS = ("sqs:queue", "sns:topic")
NAME_ARGUMENTS = ("QueueName", "Bucket", "TableName", "Name")


class Subscription(Section):
    topic: Text
    arguments: dict[str, Json] = described("More arguments for boto3's subscribe.", {}, key="with")

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"topic": data}

    @property
    def is_raw(self) -> bool:
        attributes = self.arguments.get("Attributes")
        return isinstance(attributes, dict) and str(attributes.get("RawMessageDelivery")).lower() == "true"


class Product(Section):
    protocol: Annotated[str, *one_of("http", "grpc", "tcp", "stdio")] | None = described(
        "What the port speaks. stdio is for an MCP server that its consumers start as a command."
    )
    port: Annotated[int, *whole_number(1, 65535)] | None = described("The port inside a container.")
    ready: Annotated[str, *matching(r"/[!-~]*", "a path such as /health")] | None = described(
        "An HTTP path that answers below 400 once the service is ready."
    )
    aws: Annotated[str, *one_of(*AWS_KINDS)] | None = described("The kind of AWS resource.")
    name: Text | None = described("The resource's name. Default: SERVICE-PRODUCT.")
    arguments: dict[str, Json] = described("Arguments of boto3's create call.", {}, key="with")
    seed: FilePath | None = described("A file or folder of data to put in the resource.")
    subscribe: Annotated[
        tuple[Subscription, ...],
        BeforeValidator(as_list, json_schema_input_type=list[Subscription | str] | Subscription | str),
    ] = described("Topics whose messages this queue receives.", ())
    existing: bool = described("Something else in the clone creates the resource.", False)
    value: Text | None = described("A plain value for consumers. It may hold ${references}.")
    output: Text | None = described("An output of its stack: a value, or with `protocol` the address of a port.")
    schema_file: Text | None = described("The schema of what it carries.", key="schema")
    env: VariableName | None = described("A variable through which the service itself gets the product.")

    @property
    def is_stdio(self) -> bool:
        return self.protocol == "stdio"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = {type(self).model_fields[name].alias or name for name in self.model_fields_set}
        port_keys = sorted(given & {"protocol", "port", "ready"})
        if len(kinds := port_keys[:1] + sorted(given & {"aws", "value"})) > 1:
            raise InvalidKeyError(
                kinds[1], f"it cannot go with {kinds[0]!r}: a product is a port, a resource or a value"
            )
        if self.is_stdio and (stray := min(given & {"ready", "output", "env", "schema"}, default=None)):
            raise InvalidKeyError(stray, "it cannot go with `protocol: stdio`")
        if self.output and (rival := next(iter(given & {"aws", "value"}), None)):
            raise InvalidKeyError(rival, "it cannot go with 'output'; a resource that a stack makes is `existing`")
        if self.output and self.env and not port_keys:
            raise InvalidKeyError("env", "a stack cannot be given its own output")
        if not self.aws and (strays := sorted(given & {"name", "with", "seed", "subscribe", "existing"})):
            raise InvalidKeyError(strays[0], f"it is for AWS resources; add `aws:` with one of {', '.join(AWS_KINDS)}")
        if self.subscribe and self.aws != "sqs:queue":
            raise InvalidKeyError("subscribe", "only an sqs:queue can subscribe to a topic")
        if any(references_in([self.name, *map(self.arguments.get, NAME_ARGUMENTS)])):
            raise InvalidKeyError("name" if self.name else "with", "a resource's own name cannot hold a reference")
        if self.existing and self.arguments:
            raise InvalidKeyError("with", "an existing resource is not created, so it takes no create arguments")
        return self


class Use(Section):
    env: VariableName | None = described("The variable that receives the product's URL, ARN, name, value or command.")
    expects: Text | None = described("The schema of what this service reads or calls.")
    sends: Text | None = described("The schema of what this service writes into the product.")
    ref: Ref | None = described("The branch, tag or commit of the product's owner that this service uses.")
