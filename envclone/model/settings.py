"""`envclone.yaml`: the settings of a whole project."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from envclone.model.cloud import CLOUD_SCHEMA, CloudChoice, parse_cloud
from envclone.model.fidelity import DriftSettings, ProfileChoice
from envclone.model.fields import (
    PositiveDuration,
    Text,
    Texts,
    as_list,
    as_text,
    choose,
    describe,
    described,
    parsed_by,
)
from envclone.model.kubernetes import KubernetesSettings
from envclone.model.runtimes import RUNTIMES
from envclone.model.safeguards import Blackouts, Colours, Limits, Notify, Preflights
from envclone.model.section import FileSection, Section
from envclone.model.suggest import suggest

GRANTS = ("engine-socket", "host-network", "privileged", "external")
OUTSIDE_HOST = re.compile(r"([a-z0-9_*-]+(?:\.[a-z0-9_*-]+)*)(?::([0-9]{1,5}))?")
FORBIDDEN_HOST = re.compile(r"[\w*?!:\[\]-][\w*?!:.\[\]-]{0,299}(?<!\.)", re.ASCII)


def parse_runtime(value: object) -> str:
    return choose(value, RUNTIMES)


def _as_outside_host(value: object) -> str:
    text = as_text(value).lower()
    found = OUTSIDE_HOST.fullmatch(text)
    if not found or not 0 < int(found[2] or 1) < 65536:
        raise ValueError(f"{describe(text)} is not a host; write a name such as api.example.com or *.example.com:443")
    if found[1].replace(".", "").isdigit():
        raise ValueError(f"{text} is an address, and a sealed clone reaches the outside only by name")
    return text


def _as_forbidden_host(value: object) -> str:
    """A URL, or a name in curly quotes, would match nothing and so forbid nothing."""
    if not FORBIDDEN_HOST.fullmatch(text := as_text(value)):
        raise ValueError("it is not a host; write only the name, such as db.example.com or *.example.com:443")
    return text


def _as_grant(value: object) -> str:
    text = as_text(value)
    if text not in GRANTS and not (text.startswith("mount:") and text != "mount:"):
        raise ValueError(f"{describe(text)} cannot be granted; {suggest(text, (*GRANTS, 'mount:/PATH'))}")
    return text


OutsideHost = Annotated[str, *parsed_by(_as_outside_host, {"type": "string"})]
Grant = Annotated[str, *parsed_by(_as_grant, {"anyOf": [{"enum": list(GRANTS)}, {"pattern": "^mount:."}]})]
OutsideHosts = Annotated[
    tuple[OutsideHost, ...], BeforeValidator(as_list, json_schema_input_type=list[OutsideHost] | OutsideHost)
]
ForbiddenHost = Annotated[str, *parsed_by(_as_forbidden_host, {"type": "string"})]
ForbiddenHosts = Annotated[
    tuple[ForbiddenHost, ...], BeforeValidator(as_list, json_schema_input_type=list[ForbiddenHost] | ForbiddenHost)
]
Grants = Annotated[tuple[Grant, ...], BeforeValidator(as_list, json_schema_input_type=list[Grant] | Grant)]


class Policy(Section):
    allow: OutsideHosts = described("Outside hosts that containers may reach: NAME or NAME:PORT; * is a wildcard.", ())
    never: ForbiddenHosts = described(
        "Hosts that nothing may reach, and no service's settings may name; * is a wildcard.", ()
    )
    grant: dict[str, Grants] = described("What each service may have that breaks a clone's seal.", {})
    sealed: bool = described("Refuse to make a clone that can reach outside itself.", False)
    limits: Limits = Field(default_factory=Limits, description="Caps on faults and clones.")
    ladder: bool = described("A yellow experiment needs a held green one, and a red one a held yellow.", False)
    approve: Colours = described("The colours that need a one-time code from `envclone approve`.", ())
    preflight: Preflights = described("Commands that must pass, and questions to answer, before a trial.", ())
    blackout: Blackouts = described('When no trial may run, as in "Fri 16:00-23:59".', ())
    notify: Notify | None = described("How to tell the affected services' owners before a trial.")

    @property
    def goes_by_colour(self) -> bool:
        return self.ladder or bool(self.approve)


class Settings(FileSection):
    name: Text | None = described("The project's name. Default: its folder's.")
    compose: Texts | None = described("Compose files, or [] for none. Default: those that Compose would pick.")
    profiles: Texts = described("Compose profiles to turn on.", ())
    env_file: Texts = described("Files of variables for the Compose files. Default: .env.", ())
    skip: Texts = described("Services that no clone needs.", ())
    runtime: Annotated[str, *parsed_by(parse_runtime, {"enum": list(RUNTIMES)})] | None = described(
        "What runs the services. Default: process if every service can be one, else docker."
    )
    kubernetes: KubernetesSettings = Field(default_factory=KubernetesSettings, description="For that runtime.")
    cloud: Annotated[CloudChoice, *parsed_by(parse_cloud, CLOUD_SCHEMA)] | None = described(
        "The AWS emulator: embedded, localstack, the URL of a shared one, {image: NAME} or {service: NAME}. "
        "Default: a Compose file's LocalStack, else embedded."
    )
    ttl: PositiveDuration = described("A clone removes itself after this. Default: 4h.", 4 * 3600.0)
    edge_profile: ProfileChoice | None = described("A file that says how slow and how flaky each clone's edges are.")
    drift: DriftSettings = Field(default_factory=DriftSettings, description="For `envclone drift`.")
    policy: Policy = Field(default_factory=Policy, description="What clones may do.")
