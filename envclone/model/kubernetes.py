"""`kubernetes:` in envclone.yaml: the cluster, and how images and volumes get there."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from envclone.model.fields import (
    CommandLine,
    Duration,
    FilePath,
    as_text,
    describe,
    described,
    matching,
    parsed_by,
    whole_number,
)
from envclone.model.section import InvalidKeyError, Section
from envclone.model.sizes import parse_size

_PATH_PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
REPOSITORY = rf"[A-Za-z0-9][A-Za-z0-9.-]*(?::[0-9]{{1,5}})?(?:/{_PATH_PART})+"
MOST_CORES, MOST_BYTES = 1_000_000, 1 << 60


def _as_bytes(value: object) -> int:
    """Also as Kubernetes spells it."""
    text = as_text(value)
    size = parse_size(f"{text}B" if text.endswith(("Ki", "Mi", "Gi", "Ti")) else text)
    if not 1 << 20 <= size <= MOST_BYTES:
        raise ValueError(f"{describe(text)} is out of range; write a size such as 512MiB or 10GiB")
    return size


def _as_cores(value: object) -> float:
    text = as_text(value)
    try:
        cores = float(text[:-1]) / 1000 if text.endswith("m") else float(text)
    except ValueError:
        cores = 0
    if not 0 < cores <= MOST_CORES:
        raise ValueError(f"{describe(text)} is not a number of cores; write one such as 8, 0.5 or 500m")
    return cores


Bytes = Annotated[int, *parsed_by(_as_bytes, {"type": ["string", "integer"]})]
Cores = Annotated[float, *parsed_by(_as_cores, {"type": ["string", "number"]})]
Context = Annotated[str, *matching(r"\S(?:.{0,500}\S)?", "the name of a context")]
Repository = Annotated[str, *matching(REPOSITORY, "a repository with no tag, such as registry.example.com/team/clones")]
Platform = Annotated[str, *matching(r"linux/[a-z0-9_]+(?:/v[0-9]+)?", "a platform, such as linux/amd64")]
ClassName = Annotated[str, *matching(r"[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?", "the name of a StorageClass")]


class Quota(Section):
    pods: Annotated[int, *whole_number(1, 1_000_000)] | None = described("Pods, with each clone's hub.")
    cpu: Cores | None = described("Cores that its pods ask for.")
    memory: Bytes | None = described("Memory that its pods ask for.")


class KubernetesSettings(Section):
    context: Context | None = described("The context of your kubeconfig. The current one is never used.")
    registry: Repository | None = described("The repository that built images are pushed to.")
    load: CommandLine | None = described("A command that gives the cluster an image. It gets the path of an archive.")
    platform: Platform | None = described("What images are built for, where a service does not say.")
    pull_secret: FilePath | None = described("A Docker config.json with which the cluster pulls images.")
    storage_class: ClassName | None = described("For volumes. Default: the cluster's, or else a node's disk.")
    storage_size: Bytes = described("Of each claim, which holds the volumes of some 8 pods. Default: 10GiB.", 10 << 30)
    schedule_within: Duration = described("How long a pod may wait for a node with room. Default: 3s.", 3.0)
    quota: Quota = Field(default_factory=Quota, description="How much of the cluster compare and explore may take.")

    @model_validator(mode="after")
    def _has_one_way_for_images(self) -> Self:
        if self.registry and self.load:
            raise InvalidKeyError("load", "there is also `registry`; images go one way, so keep one")
        return self
