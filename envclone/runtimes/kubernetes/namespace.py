"""A clone's namespace, and how it is told from all others."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from envclone.runtimes.containers.owner import CLONE_LABEL, HOME_LABEL
from envclone.runtimes.kubernetes.cluster import CONFLICT, NOT_FOUND, ApiError, Cluster, Json
from envclone.runtimes.process.identity import this_machine

NAMESPACES = "/api/v1/namespaces"
MANAGER_LABEL, MANAGER = "app.kubernetes.io/managed-by", "envclone"
NOTE = "envclone."
"""What each annotation starts with."""
GROUPS = {
    "cronjobs": "batch",
    "networkpolicies": "networking.k8s.io",
    "roles": "rbac.authorization.k8s.io",
    "rolebindings": "rbac.authorization.k8s.io",
}
LONGEST_STEM = 40


def valid_name(text: str) -> str:
    """One that suits a Service, a pod and a label, with room for an ending. Different texts give different names."""
    stem = re.sub(r"^[^a-z]+|-+$", "", re.sub(r"[^a-z0-9]+", "-", text.lower())[:LONGEST_STEM])
    if stem and stem == text and not text.startswith("envclone"):
        return text
    return f"{stem or 'x'}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:6]}"


@dataclass(frozen=True)
class Namespace:
    """Its methods block, and raise ApiError."""

    cluster: Cluster
    clone_id: str

    @property
    def name(self) -> str:
        return f"envclone-{self.clone_id}"

    def path(self, plural: str, *rest: str) -> str:
        root = f"/apis/{GROUPS[plural]}/v1" if plural in GROUPS else "/api/v1"
        return "/".join((root, "namespaces", self.name, plural, *rest))

    def make(self, home_id: str, notes: Mapping[str, str]) -> Json:
        labels = {MANAGER_LABEL: MANAGER, CLONE_LABEL: self.clone_id, HOME_LABEL: home_id}
        metadata = {"name": self.name, "labels": labels, "annotations": _annotations(notes)}
        made = self.cluster.create(NAMESPACES, {"metadata": metadata})
        if clone_of(made) != self.clone_id or made["metadata"]["labels"].get(HOME_LABEL) != home_id:
            raise ApiError(CONFLICT, f"the cluster already has a namespace {self.name}, which is not this clone's")
        return made

    def note(self, **notes: str) -> None:
        self.cluster.patch(f"{NAMESPACES}/{self.name}", {"metadata": {"annotations": _annotations(notes)}})

    def add(self, plural: str, name: str, labels: Mapping[str, str] | None = None, **content: Any) -> Json:
        metadata = {"name": name, "labels": {MANAGER_LABEL: MANAGER, CLONE_LABEL: self.clone_id, **(labels or {})}}
        return self.cluster.create(self.path(plural), {"metadata": metadata, **content})

    def remove(self) -> bool:
        """False if there is none. It does not wait, and leaves alone one that envclone did not make."""
        try:
            found = self.cluster.call("GET", path := f"{NAMESPACES}/{self.name}")
            if clone_of(found) == self.clone_id and not is_going(found):
                self.cluster.delete(path, {"preconditions": {"uid": found["metadata"]["uid"]}})
        except ApiError as error:
            if error.status not in (NOT_FOUND, CONFLICT):
                raise
            return False
        return True


@dataclass(frozen=True)
class Found:
    """A clone, as its namespace describes it to any machine."""

    clone_id: str
    home_id: str
    notes: Mapping[str, str]

    def moment(self, note: str) -> float | None:
        """By the cluster's clock."""
        text = self.notes.get(note, "")
        return float(text) if re.fullmatch("[0-9]{1,11}", text) else None


def clones_in(cluster: Cluster) -> Iterator[Found]:
    for namespace in cluster.every(NAMESPACES, labelSelector=f"{MANAGER_LABEL}={MANAGER}"):
        if (clone_id := clone_of(namespace)) and not is_going(namespace):
            metadata = namespace["metadata"]
            written = (metadata.get("annotations") or {}).items()
            notes = {name.removeprefix(NOTE): text for name, text in written if name.startswith(NOTE)}
            yield Found(clone_id, metadata["labels"].get(HOME_LABEL, ""), notes)


def clone_of(namespace: Json) -> str | None:
    """Its name and its labels must agree, so a copy of its labels on another does not make that one ours."""
    labels = namespace["metadata"].get("labels") or {}
    clone_id = str(labels.get(CLONE_LABEL))
    is_named_so = re.fullmatch("[0-9a-f]{12}", clone_id) and namespace["metadata"]["name"] == f"envclone-{clone_id}"
    return clone_id if is_named_so and labels.get(MANAGER_LABEL) == MANAGER else None


def machine_mark() -> str:
    """CI runners may all start from one copy of a state folder, so that alone does not tell whose a clone is."""
    return hashlib.sha256(this_machine().encode()).hexdigest()[:16]


def is_going(thing: Json) -> bool:
    return bool(thing["metadata"].get("deletionTimestamp"))


def _annotations(notes: Mapping[str, str]) -> dict[str, str]:
    return {NOTE + name: text for name, text in notes.items()}
