"""`envclone.yaml`: the settings of a whole project."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from envclone.model.fields import PositiveDuration, Text, Texts, choose, described, parsed_by
from envclone.model.section import FileSection, Section

RUNTIMES = ("process",)


def parse_runtime(value: object) -> str:
    if value in ("docker", "kubernetes"):
        raise ValueError(f"{value!r} is not supported by this version; choose from: {', '.join(RUNTIMES)}")
    return choose(value, RUNTIMES)


def _as_cloud(value: object) -> str:
    if value != "embedded":
        raise ValueError("this version supports only 'embedded'")
    return "embedded"


class Policy(Section):
    unsupported: ClassVar[Mapping[str, str]] = {
        "allow": "sealed clones",
        "grant": "sealed clones",
        "limits": "caps on faults and clones",
        "ladder": "the ladder of severities",
        "approve": "approvals",
        "preflight": "checks before a trial",
        "blackout": "blackout windows",
        "notify": "notifications",
    }

    never: Texts = described("Hosts that no service's settings may name; * is a wildcard.", ())
    sealed: bool = described("Refuse to make a clone that can reach outside itself.", False)


class Settings(FileSection):
    unsupported: ClassVar[Mapping[str, str]] = {
        "compose": "Compose files",
        "profiles": "Compose files",
        "env_file": "Compose files",
        "kubernetes": "the Kubernetes runtime",
    }

    name: Text | None = described("The project's name. Default: its folder's.")
    skip: Texts = described("Services that no clone needs.", ())
    runtime: Annotated[str, *parsed_by(parse_runtime, {"enum": list(RUNTIMES)})] = described(
        "What runs the services.", "process"
    )
    cloud: Annotated[str, *parsed_by(_as_cloud, {"enum": ["embedded"]})] = described("The AWS emulator.", "embedded")
    ttl: PositiveDuration = described("A clone removes itself after this. Default: 4h.", 4 * 3600.0)
    policy: Policy = Field(default_factory=Policy, description="What clones may do.")
