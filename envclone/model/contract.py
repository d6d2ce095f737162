"""`contracts/*.yaml`: one service, what it provides and what it consumes."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from envclone.model.container import Container
from envclone.model.errors import Location
from envclone.model.fields import (
    CommandLine,
    Json,
    PositiveDuration,
    Text,
    Texts,
    VariableName,
    Word,
    as_list,
    described,
    matching,
    one_of,
    whole_number,
)
from envclone.model.references import references_in
from envclone.model.section import FileSection, InvalidKeyError, Section

AWS_KINDS = ("sqs:queue", "sns:topic", "s3:bucket", "dynamodb:table", "secretsmanager:secret", "ssm:parameter")
MESSAGE_KINDS = ("sqs:queue", "sns:topic")
NAME_ARGUMENTS = ("QueueName", "Bucket", "TableName", "Name")
MOST_REPLICAS = 100
STACK_LIMIT = 600.0


def _not_empty(ref: str) -> str:
    if not ref.strip():
        raise ValueError("it is empty; name a branch, tag or commit, or leave the key out")
    return ref


ServiceName = Annotated[
    str,
    *matching(r"(?=.{1,63}$)\w[\w-]*(\.[\w-]+)*", "a service name: use up to 63 letters, digits, -, _ and ."),
]
Ref = Annotated[Text, AfterValidator(_not_empty)]
SettingName = Annotated[str, *matching(r"[^=\s]+", "a variable name: it cannot hold = or a space")]


class Source(Section):
    path: Text | None = described("The service's working folder. Default: root.")
    root: Text | None = described("The folder that is copied for it. Default: path.")
    carry: Texts = described("Git-ignored files that it needs; globs are allowed.", ())
    git: Text | None = described("The path or URL of the repository that has its code, and perhaps its contract.")
    ref: Ref | None = described("The branch, tag or commit that it runs. With `git`, default: the default branch.")

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        if data is False:
            return {}
        return data if isinstance(data, dict | list) else {"path": data}

    def folders(self, project: Path) -> tuple[Path, Path]:
        """The folder that is copied, and the working folder."""
        return project / (self.root or self.path or "."), project / (self.path or self.root or ".")

    @property
    def is_elsewhere(self) -> bool:
        """Whether its files are not those of the tree that has the contract."""
        return self.git is not None or self.ref is not None

    @property
    def is_empty(self) -> bool:
        return self.path is None and self.root is None


class SetupStep(Section):
    command: CommandLine
    folder: Text | None = described("Where it runs. Default: the service's working folder.", key="in")
    inputs: Texts = described("Files whose content decides whether it runs again. Default: the whole source.", ())
    outputs: Texts = described("Files that it makes. Default: whatever it changed.", ())

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"command": data}


SetupSteps = Annotated[
    tuple[SetupStep, ...],
    BeforeValidator(as_list, json_schema_input_type=list[SetupStep | CommandLine] | SetupStep | str),
]


class Run(Section):
    command: CommandLine | None = described("A list of arguments, or a string for the shell.")
    env: dict[SettingName, Text] = described("Its environment. Values may hold ${references}.", {})
    replicas: Annotated[int, *whole_number(1, MOST_REPLICAS)] = described("How many copies run.", 1)
    secrets: Annotated[
        tuple[VariableName, ...], BeforeValidator(as_list, json_schema_input_type=list[VariableName] | VariableName)
    ] = described("Variables that get a fresh random value in each clone.", ())
    job: bool = described("It must exit 0 before its consumers start.", False)
    like: Text | None = described("A service whose source and settings it borrows.")
    setup: SetupSteps = described("Commands run before it starts, cached by the content of their inputs.", ())
    ready_within: PositiveDuration | None = described("How long it may take to start. Default: 60s, for a job 10m.")
    runtime: Annotated[str, *one_of("process")] | None = described("Run it on the host, also beside containers.")
    stateless: bool = described("It keeps nothing between requests.", False)
    image: Text | None = described("The image, for container runtimes.")
    build: Text | None = described("The folder to build an image from, for container runtimes.")
    build_args: dict[SettingName, Text | None] = described(
        "Arguments of that build. One with no value is taken from your environment, if it is set.", {}
    )


class Stack(Section):
    path: Text = Field(description="The folder of the Pulumi program, which holds its Pulumi.yaml.")
    config: dict[SettingName, Text] = described("More config for it. Values may hold ${references}.", {})
    setup: SetupSteps = described("Commands run before it is brought up, cached by the content of their inputs.", ())
    ready_within: PositiveDuration | None = described("How long `pulumi up` may take. Default: 10m.")

    @classmethod
    def expand_shorthand(cls, data: Any) -> Any:
        return data if isinstance(data, dict | list) else {"path": data}

    def as_run(self) -> Run:
        """To all but its own runtime, a stack is a process on the host whose variables are its config."""
        limit = self.ready_within or STACK_LIMIT
        return Run.model_construct(runtime="process", env=self.config, setup=self.setup, ready_within=limit)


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
    protocol: Annotated[str, *one_of("http", "grpc", "tcp")] | None = described("What the port speaks.")
    port: Annotated[int, *whole_number(1, 65535)] | None = described("The port inside a container.")
    ready: Annotated[str, *matching(r"/[!-~]*", "a path such as /health")] | None = described(
        "An HTTP path that answers below 400 once the service is ready."
    )
    aws: Annotated[str, *one_of(*AWS_KINDS)] | None = described("The kind of AWS resource.")
    name: Text | None = described("The resource's name. Default: SERVICE-PRODUCT.")
    arguments: dict[str, Json] = described("Arguments of boto3's create call.", {}, key="with")
    seed: Text | None = described("A file or folder of data to put in the resource.")
    subscribe: Annotated[
        tuple[Subscription, ...],
        BeforeValidator(as_list, json_schema_input_type=list[Subscription | str] | Subscription | str),
    ] = described("Topics whose messages this queue receives.", ())
    existing: bool = described("Something else in the clone creates the resource.", False)
    value: Text | None = described("A plain value for consumers. It may hold ${references}.")
    output: Text | None = described("An output of its stack: a value, or with `protocol` the address of a port.")
    schema_file: Text | None = described("The schema of what it carries.", key="schema")
    env: VariableName | None = described("A variable through which the service itself gets the product.")

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        given = {type(self).model_fields[name].alias or name for name in self.model_fields_set}
        port_keys = sorted(given & {"protocol", "port", "ready"})
        if len(kinds := port_keys[:1] + sorted(given & {"aws", "value"})) > 1:
            raise InvalidKeyError(
                kinds[1], f"it cannot go with {kinds[0]!r}: a product is a port, a resource or a value"
            )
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
    env: VariableName | None = described("The variable that receives the product's URL, ARN, name or value.")
    expects: Text | None = described("The schema of what this service reads or calls.")
    sends: Text | None = described("The schema of what this service writes into the product.")
    ref: Ref | None = described("The branch, tag or commit of the product's owner that this service uses.")


def _as_uses(value: object) -> object:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return {name: {} for name in value}
    return value


class Contract(FileSection):
    unsupported: ClassVar[Mapping[str, str]] = {"external": "third-party services"}

    service: ServiceName = Field(description="The service's name, unique in the project.")
    owner: Text | None = described("The team or person to tell when it breaks.")
    labels: dict[Word, Text] = described("Labels that faults can target, as in region=eu.", {})
    source: Annotated[Source | None, BeforeValidator(lambda data: data, json_schema_input_type=Source | str | bool)] = (
        described("Its folder, or false for none. Default: the project.")
    )
    run: Run | None = described("How it runs. Without this, it starts nothing.")
    stack: Annotated[Stack | None, BeforeValidator(lambda data: data, json_schema_input_type=Stack | str)] = described(
        "A Pulumi program, in place of run."
    )
    provides: dict[Word, Product] = described("Its ports, AWS resources and values, by name.", {})
    consumes: Annotated[
        dict[str, Use], BeforeValidator(_as_uses, json_schema_input_type=dict[str, Use | None] | list[str])
    ] = described("The products that it uses, as SERVICE.PRODUCT, and the jobs that it waits for.", {})

    _compose: Container | None = PrivateAttr(default=None)
    _written_products: frozenset[str] | None = PrivateAttr(default=None)
    _is_written: bool = PrivateAttr(default=True)

    @model_validator(mode="after")
    def _runs_its_stack(self) -> Self:
        if self.stack and self.run:
            raise InvalidKeyError("stack", "it stands in place of `run`, so a service cannot have both")
        if not self.stack and (late := next((key for key, product in self.provides.items() if product.output), None)):
            raise InvalidKeyError("provides", f"{late!r} has an `output`, which only a service with a `stack` has")
        return self.model_copy(update={"run": self.stack.as_run()}) if self.stack else self

    @property
    def compose(self) -> Container | None:
        """The Compose service that it adds to."""
        return self._compose

    @property
    def is_written(self) -> bool:
        """False for a Compose service that has no contract file."""
        return self._is_written

    def promises(self, product: str) -> bool:
        """Whether a contract file names the product."""
        return self._written_products is None or product in self._written_products

    def upon(self, compose: Container, run: Run, *, is_written: bool) -> Self:
        joined = self.model_copy(update={"run": run})
        joined._compose, joined._written_products, joined._is_written = compose, frozenset(self.provides), is_written
        return joined

    def with_compose(self, compose: Container) -> Self:
        changed = self.model_copy()
        changed._compose = compose
        return changed

    def with_ports(self, numbers: Iterable[int]) -> Self:
        """A Compose service has every port as a product, by its number, whether or not its file says so."""
        added = {str(n): Product.model_construct(port=n) for n in numbers if str(n) not in self.provides}
        return self.model_copy(update={"provides": self.provides | added}) if added else self

    def main_name(self, product: str) -> str:
        """`api` for `80`, where a contract has given that port of a Compose service a name."""
        port = self.provides[product].port if self._compose and product in self.provides else None
        return next((name for name, other in self.provides.items() if port and other.port == port), product)

    @property
    def is_job(self) -> bool:
        return bool(self.run and self.run.job)

    def protocol_of(self, product_name: str) -> str | None:
        """The protocol of a port; None for a resource, a value, or a job's bare product."""
        product = self.provides[self.main_name(product_name)]
        if product.aws or product.value is not None:
            return None
        if product.protocol or product.ready:
            return product.protocol or "http"
        if product.output and not product.port:
            return None
        if self._compose:
            return "auto" if product.port else None
        return "tcp" if product.port or (self.run and not self.run.job) else None

    @property
    def ports(self) -> dict[str, str]:
        """The protocol of each port, once each, in the order written."""
        names = (name for name in self.provides if self.main_name(name) == name)
        return {name: protocol for name in names if (protocol := self.protocol_of(name))}

    def full_name(self, product: str) -> str:
        """`events` or `self.events` as SERVICE.events; another service's product as it is."""
        own = product.removeprefix("self.")
        return f"{self.service}.{own}" if own in self.provides else product

    def texts(self) -> Iterator[tuple[Location, str | tuple[str, ...]]]:
        """The commands and settings that it is started with, each of which may hold references."""
        if self.run is None:
            return
        at, settings = self.origin.at, ("stack", "config") if self.stack else ("run", "env")
        if self.run.command:
            yield at("run", "command"), self.run.command
        yield from ((at(*settings, name), value) for name, value in self.run.env.items())
        yield from ((at("run", "build_args", name), value) for name, value in self.run.build_args.items() if value)
        yield from ((at("run", "setup", index), step.command) for index, step in enumerate(self.run.setup))

    def texts_and_values(self) -> Iterator[tuple[Location, str | tuple[str, ...]]]:
        """Also the values that it provides, whose references each consumer gets filled in."""
        yield from self.texts()
        for name, product in self.provides.items():
            if product.value:
                yield self.origin.at("provides", name, "value"), product.value
