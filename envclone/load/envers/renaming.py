"""Contracts rewritten so that each name in them is that of the enver that it means."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from envclone.model.container import Container, Mount
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.enver import plain_name, version_label
from envclone.model.product import NAME_ARGUMENTS, Product
from envclone.model.references import renamed
from envclone.model.section import Section


def redirected(contract: Contract, leads: Mapping[str, str], others: Mapping[str, Contract]) -> Contract:
    """`leads` gives the enver for a consumed key, or for a whole service. `others` are by their plain names."""

    def rename(name: str) -> str:
        known = [key for key in leads if name == key or name.startswith(f"{key}.")]
        if not known or name.startswith("self."):
            return name
        enver = leads[max(known, key=len)]
        return enver + name.removeprefix(plain_name(enver))

    def rewritten(value: Any) -> Any:
        if isinstance(value, Section):
            return value.model_copy(update={key: rewritten(getattr(value, key)) for key in value.model_fields_set})
        if isinstance(value, dict):
            return {key: rewritten(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(rewritten, value))
        return renamed(value, rename) if isinstance(value, str) and "${" in value else value

    result: Contract = rewritten(contract)
    provides = {
        key: product.model_copy(
            update={"subscribe": tuple(s.model_copy(update={"topic": rename(s.topic)}) for s in product.subscribe)}
        )
        for key, product in result.provides.items()
    }
    consumes = {rename(key): use for key, use in result.consumes.items()}
    result = result.model_copy(update={"provides": provides, "consumes": consumes})
    services = {key: enver for key, enver in leads.items() if key == plain_name(enver) != enver}
    return result.with_compose(_redirected_container(result.compose, services, others)) if result.compose else result


def _redirected_container(container: Container, leads: Mapping[str, str], others: Mapping[str, Contract]) -> Container:
    """Its settings and its code name the plain service, so for it those names lead to the pinned one."""
    links = {
        name: enver
        for service, enver in leads.items()
        for name in (service, *_other_names(others[service].compose if service in others else None))
    }
    return replace(
        container,
        links=links | {alias: leads.get(service, service) for alias, service in container.links.items()},
        depends_on={leads.get(service, service): need for service, need in container.depends_on.items()},
    )


def _other_names(container: Container | None) -> list[str]:
    if container is None:
        return []
    aliases = (alias for place in container.networks.values() for alias in place.aliases)
    return [name for name in (container.container_name, container.options.get("hostname"), *aliases) if name]


def as_second_version(contract: Contract, name: str, among: Definition) -> Contract:
    """With none of the names, resources and volumes that the plain service has too."""
    label = version_label(name.partition("@")[2])
    provides = {key: _own_resource(product, label) for key, product in contract.provides.items()}
    second = contract.model_copy(update={"service": name, "provides": provides})
    if (container := contract.compose) is None:
        return second
    neighbours = (other.compose for key, other in among.contracts.items() if key != contract.service)
    shared = {mount.source for other in neighbours if other for mount in other.mounts}

    def own(mount: Mount) -> Mount:
        is_own = mount.kind == "volume" and mount.source and not mount.external and mount.source not in shared
        return replace(mount, source=f"{mount.source}.{label}") if is_own else mount

    return second.with_compose(
        replace(
            container,
            build=container.build and replace(container.build, tags=()),
            container_name=None,
            networks={key: replace(place, aliases=()) for key, place in container.networks.items()},
            options={key: value for key, value in container.options.items() if key != "hostname"},
            mounts=tuple(map(own, container.mounts)),
        )
    )


def _own_resource(product: Product, label: str) -> Product:
    given = product.name or next((product.arguments[key] for key in NAME_ARGUMENTS if key in product.arguments), None)
    if not given or product.existing:
        return product
    stem = str(given).removesuffix(".fifo")
    name = f"{stem}-{label}{str(given).removeprefix(stem)}"
    arguments = {key: name if key in NAME_ARGUMENTS else value for key, value in product.arguments.items()}
    return product.model_copy(update={"name": name, "arguments": arguments})
