"""Kubernetes objects, as written or as `kubectl get -o yaml` prints them. A Secret's values are never read."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from envclone.drift.exports.values import at, is_sealed, mapping, members, text, whole, words
from envclone.drift.production import Gap, Production, Service, Settings

WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicaSet", "Pod")
CUSTOM_API = re.compile(r".*\..*(?<!\.k8s\.io)/.*")
"""An operator may run anything for an object of its own kind."""
MAIN_CONTAINER = "kubectl.kubernetes.io/default-container"
EXPANSION = re.compile(r"\$\([A-Za-z_]\w*\)")
Key = tuple[str, str, str]
"""A kind, a namespace and a name."""


def read_objects(documents: Iterable[Any]) -> Production:
    cluster = _Cluster({_key(each): each for each in _listed(documents) if _key(each)[2]})
    return Production("Kubernetes", list(cluster.services()), gaps=cluster.gaps)


def _listed(documents: Iterable[Any]) -> Iterator[Any]:
    for document in documents:
        if not (kind := text(document, "kind") or "").endswith("List"):
            yield document
            continue
        # The API's own lists, such as DeploymentList, leave the kind out of their items.
        items = (item for item in members(document, "items") if isinstance(item, dict))
        yield from ({"kind": kind.removesuffix("List"), **item} for item in items)


def _key(found: Any) -> Key:
    namespace = text(found, "metadata", "namespace") or "default"
    name = text(found, "metadata", "name") or text(found, "metadata", "generateName")
    return text(found, "kind") or "", namespace, name or ""


class _Cluster:
    def __init__(self, objects: dict[Key, Any]) -> None:
        self.gaps: list[Gap] = []
        self._objects = objects
        self._doors = {key: each for key, each in objects.items() if key[0] == "Service"}
        self._scaled = {
            (text(each, "spec", "scaleTargetRef", "kind"), namespace, text(each, "spec", "scaleTargetRef", "name"))
            for (kind, namespace, _), each in objects.items()
            if kind == "HorizontalPodAutoscaler"
        }

    def services(self) -> Iterator[Service]:
        for key, found in self._objects.items():
            kind, _, name = key
            if kind in ("Job", "ReplicaSet", "Pod") and (owners := members(found, "metadata", "ownerReferences")):
                self._note_missing_owner(key, owners[0])
            elif kind in WORKLOADS:
                yield self._workload(key, found)
            elif kind == "Service" and text(found, "spec", "type") == "ExternalName":
                yield Service(name, [text(found, "spec", "externalName") or name], is_outside=True)
            elif CUSTOM_API.fullmatch(text(found, "apiVersion") or "") or at(found, "spec", "template", "spec"):
                self.gaps.append(Gap("service", name, f"its kind, {kind!r}, is not read"))

    def _note_missing_owner(self, key: Key, owner: Any) -> None:
        kind, name = text(owner, "kind") or "", text(owner, "name") or key[2]
        # Exports seldom hold the ReplicaSet that is between a Deployment and its Pod.
        deployment = ("Deployment", key[1], name.rpartition("-")[0] if kind == "ReplicaSet" else "")
        if (kind, key[1], name) not in self._objects and deployment not in self._objects:
            self.gaps.append(Gap("service", name, f"it runs pods, but its {kind or 'owner'} is not in the export"))

    def _workload(self, key: Key, found: Any) -> Service:
        kind, namespace, name = key
        spec = at(found, "spec", "jobTemplate", "spec") or at(found, "spec")
        pod = found if kind == "Pod" else at(spec, "template")
        labels = {label: text(value) for label, value in mapping(pod, "metadata", "labels").items()}
        service = Service(name, list(self._doors_to(namespace, labels)))
        wanted = text(pod, "metadata", "annotations", MAIN_CONTAINER) or name
        containers = sorted(members(pod, "spec", "containers"), key=lambda each: text(each, "name") != wanted)
        main = containers[0] if containers else None
        sidecars = [each for each in members(pod, "spec", "initContainers") if text(each, "restartPolicy") == "Always"]
        if others := [text(each, "name") or "?" for each in (*containers[1:], *sidecars)]:
            self.gaps.append(Gap("service", name, f"its other containers are not compared: {', '.join(others)}"))
        service.image, service.arguments = text(main, "image"), words(main, "command", "args")
        self._add_settings(service, namespace, main)
        if key in self._scaled:
            service.unknown["replicas"] = "production scales it automatically"
        elif kind == "DaemonSet":
            service.unknown["replicas"] = "production runs one on each node"
        elif mapping(spec):
            count = "parallelism" if kind.endswith("Job") else "replicas"
            service.replicas = 1 if at(spec, count) in (None, "", "null") else whole(spec, count)
        return service

    def _doors_to(self, namespace: str, labels: dict[str, str | None]) -> Iterator[str]:
        for (_, place, name), door in self._doors.items():
            selector = mapping(door, "spec", "selector")
            if place == namespace and selector and all(labels.get(key) == text(selector, key) for key in selector):
                yield name

    def _add_settings(self, service: Service, namespace: str, container: Any) -> None:
        if container is None or any(is_sealed(at(container, key)) for key in ("env", "envFrom")):
            service.unknown["settings"] = "the export does not show them"
        for source in members(container, "envFrom"):
            kind, reference = ("Secret", "secretRef") if at(source, "secretRef") else ("ConfigMap", "configMapRef")
            name = text(source, reference, "name") or ""
            if (data := self._data((kind, namespace, name))) is None:
                service.unknown["settings"] = f"the {kind} {name} is not in the export"
            service.settings |= {(text(source, "prefix") or "") + key: value for key, value in (data or {}).items()}
        for variable in members(container, "env"):
            if entry := at(variable, "valueFrom", "configMapKeyRef"):
                data = self._data(("ConfigMap", namespace, text(entry, "name") or ""))
                value = (data or {}).get(text(entry, "key") or "")
            elif at(variable, "valueFrom"):
                value = None
            else:
                value = "" if at(variable, "value") is None else text(variable, "value")
            if value and EXPANSION.search(value):
                service.arguments, value = f"{service.arguments} {value}", None
            if name := text(variable, "name") or "":
                service.settings[name] = value

    def _data(self, key: Key) -> Settings | None:
        found = self._objects.get(key)
        if found is None or is_sealed(at(found, "data")) or is_sealed(at(found, "stringData")):
            return None
        data = mapping(found, "data") | mapping(found, "stringData")
        return {name: text(value) if key[0] == "ConfigMap" else None for name, value in data.items()}
