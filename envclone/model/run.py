"""A contract's `run` or `stack`: how a service is started."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from envclone.model.fields import (
    CommandLine,
    FilePath,
    Globs,
    PositiveDuration,
    Text,
    VariableName,
    as_list,
    described,
    matching,
    one_of,
    whole_number,
)
from envclone.model.section import Section

MOST_REPLICAS = 100
STACK_LIMIT = 600.0

SettingName = Annotated[str, *matching(r"[^=\s]+", "a variable name: it cannot hold = or a space")]


class SetupStep(Section):
    command: CommandLine
    folder: FilePath | None = described("Where it runs. Default: the service's working folder.", key="in")
    inputs: Globs = described("Files whose content decides whether it runs again. Default: the whole source.", ())
    outputs: Globs = described("Files that it makes. Default: whatever it changed.", ())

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
    build: FilePath | None = described("The folder to build an image from, for container runtimes.")
    build_args: dict[SettingName, Text | None] = described(
        "Arguments of that build. One with no value is taken from your environment, if it is set.", {}
    )


class Stack(Section):
    path: FilePath = Field(description="The folder of the Pulumi program, which holds its Pulumi.yaml.")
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
