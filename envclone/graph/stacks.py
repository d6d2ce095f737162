"""What a Pulumi stack adds to a system: who waits for it, what it is configured with, and what can go wrong."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from envclone.graph.plan import ServicePlan, SourcePlan, StackPlan
from envclone.graph.referents import PORT_ATTRIBUTES, RESOURCE_ATTRIBUTES, find_referent
from envclone.graph.system import System
from envclone.load.layout import shown_path
from envclone.load.project import missing_path
from envclone.model.contract import Contract
from envclone.model.enver import plain_name
from envclone.model.errors import Problem
from envclone.model.references import references_in

PROJECT_FILES = ("Pulumi.yaml", "Pulumi.yml")


def program_of(contract: Contract, system: System) -> Path:
    return (system.definition.root_of(contract.service) / (contract.stack.path if contract.stack else "")).resolve()


def as_stack(service: ServicePlan, contract: Contract, system: System) -> ServicePlan:
    """`service` is its plan as a process, whose variables a stack gets as config."""
    if contract.stack is None:
        return service
    folder = program_of(contract, system)
    source = service.source if contract.source else SourcePlan(system.definition.root_of(service.name), folder, folder)
    outputs = {key: product.output for key, product in contract.provides.items() if product.output}
    return replace(
        service,
        location=contract.origin.at("stack"),
        command=(),
        source=source,
        env={},
        stack=StackPlan(
            folder,
            {"self.data": "${self.data}", **dict(_products(contract, system)), **service.env},
            outputs,
            tuple(sorted({link.producer for link in system.links_from[service.name]} - {service.name})),
        ),
    )


def _products(contract: Contract, system: System) -> Iterator[tuple[str, str]]:
    """Each product that is known before it starts, under the name of its reference."""
    own = [
        ("self", contract, key) for key, product in contract.provides.items() if product.aws or key in contract.ports
    ]
    used = [
        (link.producer, system.contracts[link.producer], link.product)
        for link in system.links_from[contract.service]
        if link.product and not link.queue
    ]
    for name, owner, key in (*own, *used):
        attributes = RESOURCE_ATTRIBUTES if owner.provides[key].aws else PORT_ATTRIBUTES if key in owner.ports else ()
        # A program need not know to which version of a service it is pinned.
        plain = plain_name(name)
        if not attributes:
            yield f"{plain}.{key}", f"${{{name}.{key}.value}}"
        for attribute in attributes:
            if attribute != "public_url":
                yield f"{plain}.{key}.{attribute}", f"${{{name}.{key}.{attribute}}}"


def stack_problems(system: System) -> Iterator[Problem]:
    for contract in system.contracts.values():
        yield from _early_uses(contract, system)
        if contract.stack is None:
            continue
        root, location = system.definition.root_of(contract.service), contract.origin.at("stack")
        folder = program_of(contract, system)
        if not folder.is_dir():
            yield from missing_path(root, contract.stack.path, location, folder=True)
        elif not any((folder / name).is_file() for name in PROJECT_FILES):
            message = f"{shown_path(folder, root)!r} is no Pulumi program: it has no Pulumi.yaml"
            yield Problem("missing-file", message, location)
        if system.definition.compose and contract.service in system.definition.compose.services:
            message = f"{contract.service!r} is a Compose service, so it cannot also be a stack; rename one of them"
            yield Problem("invalid-value", message, location)


def _early_uses(contract: Contract, system: System) -> Iterator[Problem]:
    """An output has no value until its stack is up, which is too late for that stack and for any build."""
    built_with = list(contract.run.build_args.values()) if contract.run else []
    for location, text in contract.texts():
        for name in references_in(text) if contract.stack or text in built_with else ():
            try:
                referent = find_referent(name, system.contracts, contract.service)
            except LookupError:
                continue
            owner = system.contracts[referent.service]
            is_late = referent.attribute == "value" and owner.provides[referent.product or ""].output
            if is_late and (owner is contract or not contract.stack):
                user = "that stack's own config" if owner is contract else "a build"
                message = f"${{{name}}} is an output of the stack {owner.service!r}, and comes too late for {user}"
                yield Problem("early-output", message, location)
