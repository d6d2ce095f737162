"""A constellation into the Plan of its clone."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from envclone.graph.containers import cannot_run, container_of, container_ports, host_environment
from envclone.graph.externals import as_external
from envclone.graph.plan import Plan, PortPlan, ResourcePlan, ServicePlan, SetupPlan, SourcePlan, SubscriptionPlan
from envclone.graph.referents import find_referent, wired_attribute
from envclone.graph.stacks import as_stack
from envclone.graph.system import System
from envclone.load.layout import matches
from envclone.model.contract import Contract
from envclone.model.enver import host_name
from envclone.model.errors import InputError, Location, Problem
from envclone.model.product import NAME_ARGUMENTS, Product
from envclone.model.references import references_in, unset_variable
from envclone.model.run import SetupStep
from envclone.model.suggest import suggest

SERVICE_START_LIMIT = 60.0
JOB_LIMIT = 600.0


def plan_clone(
    whole: System, part: System, environment: Mapping[str, str], *, ttl: float, live: bool = False, sealed: bool = False
) -> Plan:
    """Plan the clone of `part`. What it borrows through `like` may belong to a service of `whole` that is left out."""
    problems = [problem for contract in part.contracts.values() for problem in cannot_run(contract, part)]
    problems += [p for n, c in part.contracts.items() for p in unmatched_carry(c, part.definition.working_root_of(n))]
    caller_env = {}
    for location, name in _references(part):
        if name.startswith("env."):
            if (variable := name.removeprefix("env.")) in environment:
                caller_env[variable] = environment[variable]
            else:
                problems.append(unset_variable(variable, location))
    if problems:
        raise InputError(*problems)
    services = tuple(as_stack(_plan_service(c, whole, part, environment), c, part) for c in part.contracts.values())
    public = {
        f"{referent.service}.{referent.product}"
        for _, name in _references(part)
        if name.endswith(".public_url") and not name.startswith(("self.", "env."))
        if (referent := find_referent(name, whole.contracts, None)).service not in part.contracts
    }
    settings, compose = part.definition.settings, part.definition.compose
    resources = tuple(plan_resources(part))
    return Plan(
        part.definition.project,
        part.definition.name,
        part.runtime,
        services,
        resources,
        caller_env,
        ttl,
        live,
        tuple(sorted(public)),
        sealed,
        settings.policy.allow,
        settings.policy.never,
        compose.name if compose else None,
        compose.variables if compose else {},
        cloud=part.cloud,
        most_clones=settings.policy.limits.clones,
    )


def _references(system: System) -> Iterator[tuple[Location, str]]:
    for contract in system.contracts.values():
        for location, text in contract.texts_and_values():
            yield from ((location, name) for name in references_in(text))


def unmatched_carry(contract: Contract, project: Path) -> Iterator[Problem]:
    source = _plan_source(contract, project) if contract.run else None
    for index, pattern in enumerate(source.carry if source else ()):
        if source and not matches(pattern, (project, source.folder), source.root):
            choices = suggest(pattern, (path.name for path in source.folder.glob("*")))
            message = f"carry: {pattern!r} matches nothing inside the source; {choices}"
            yield Problem("missing-file", message, contract.origin.at("source", "carry", index))


def _plan_service(contract: Contract, whole: System, part: System, environment: Mapping[str, str]) -> ServicePlan:
    name, run, links = contract.service, contract.run, part.links_from[contract.service]
    location, enver = contract.origin.at("run"), part.definition.envers.get(name)
    ports = _plan_ports(contract, part)
    values = {key: p.value or "" for key, p in contract.provides.items() if wired_attribute(contract, key) == "value"}
    if run is None:
        return as_external(ServicePlan(name, location, None, ports=ports, values=values, enver=enver), part)
    on_host = not part.in_container(name)
    source = _plan_source(contract, part.definition.root_of(name))
    compose_env, compose_calls = host_environment(contract, part) if on_host else ({}, [])
    return ServicePlan(
        name,
        location,
        run.command,
        source=source,
        env=compose_env | wired_environment(contract, part),
        ports=ports,
        values=values,
        calls=(*(link.callee for link in links if part.protocol(link)), *compose_calls),
        waits_for=part.waits_of(name),
        secrets={secret: _secret_owner(contract, secret, whole) for secret in run.secrets},
        setup=tuple(_plan_setup(step, source, contract, index) for index, step in enumerate(run.setup) if on_host),
        replicas=run.replicas,
        job=run.job,
        ready_within=run.ready_within or (JOB_LIMIT if run.job else SERVICE_START_LIMIT),
        container=None if part.runtime == "process" else container_of(contract, part, environment),
        on_host=on_host,
        from_compose=contract.compose is not None and not on_host,
        has_contract=contract.is_written,
        enver=enver,
        stateless=run.stateless,
    )


def _plan_ports(contract: Contract, part: System) -> tuple[PortPlan, ...]:
    declared = {key: contract.provides[key].port for key in contract.ports}
    numbers = declared if part.runtime == "process" else container_ports(contract)
    # A process gets one port, $PORT, unless its contract names more.
    promised = [key for key in contract.ports if contract.promises(key)]
    if not promised and not part.in_container(contract.service):
        promised = list(contract.ports)[:1]
    return tuple(
        PortPlan(
            key,
            protocol,
            contract.provides[key].ready,
            numbers[key],
            promised=key in promised,
            aliases=tuple(other for other in contract.provides if other != key == contract.main_name(other)),
            is_stdio=contract.provides[key].is_stdio,
        )
        for key, protocol in contract.ports.items()
    )


def wired_environment(contract: Contract, system: System) -> dict[str, str]:
    """Every variable that a contract gives its service, with references standing for what each clone decides."""
    if (run := contract.run) is None:
        return {}
    # A Compose service has said where it listens, and may have a PORT that means something else.
    compose, name = system.definition.compose, contract.service
    is_given_port = contract.ports and not (compose and name in compose.services and system.in_container(name))
    # Some MCP servers turn from stdio to HTTP when they see one.
    is_given_port = is_given_port and not any(product.is_stdio for product in contract.provides.values())
    env = {"PORT": f"${{self.{next(iter(contract.ports))}.port}}"} if is_given_port else {}
    env |= {secret: f"${{self.secrets.{secret}}}" for secret in run.secrets}
    env |= {p.env: f"${{self.{key}.{wired_attribute(contract, key)}}}" for key, p in contract.provides.items() if p.env}
    for link in system.links_from[contract.service]:
        if link.env and link.product:
            env[link.env] = f"${{{link.callee}.{wired_attribute(system.contracts[link.producer], link.product)}}}"
    return env | run.env


def _secret_owner(contract: Contract, secret: str, system: System) -> str:
    lender = system.contracts[contract.run.like] if contract.run and contract.run.like else None
    if lender and lender.run and secret in lender.run.secrets:
        return _secret_owner(lender, secret, system)
    return contract.service


def _plan_source(contract: Contract, project: Path) -> SourcePlan | None:
    source = contract.source
    if source is None:
        context = contract.compose and contract.compose.build and contract.compose.build.context
        build = project / ((contract.run and contract.run.build) or context or ".")
        folder = build.resolve() if build.is_dir() else project
        return SourcePlan(project, folder, folder)
    if source.is_empty:
        return None
    root, folder = source.folders(project)
    return SourcePlan(project, root.resolve(), folder.resolve(), source.carry)


def _plan_setup(step: SetupStep, source: SourcePlan | None, contract: Contract, index: int) -> SetupPlan:
    folder = None
    if step.folder is not None:
        places = [(base / step.folder).resolve() for base in (source.project, source.folder)] if source else []
        folder = next(
            (place for place in places if source and place.is_dir() and place.is_relative_to(source.root)), None
        )
        if folder is None:
            message = f"setup runs in {step.folder!r}, which is not a folder inside the service's source"
            raise InputError(Problem("missing-file", message, contract.origin.at("run", "setup", index, "in")))
    return SetupPlan(contract.origin.at("run", "setup", index), step.command, folder, step.inputs, step.outputs)


def plan_resources(system: System) -> Iterator[ResourcePlan]:
    for contract in system.contracts.values():
        for key, product in contract.provides.items():
            if product.aws:
                yield ResourcePlan(
                    f"{contract.service}.{key}",
                    product.aws,
                    _resource_name(f"{host_name(contract.service)}-{key}", product),
                    contract.origin.at("provides", key),
                    product.arguments,
                    system.definition.root_of(contract.service) / product.seed if product.seed else None,
                    tuple(SubscriptionPlan(contract.full_name(s.topic), s.arguments) for s in product.subscribe),
                    product.existing,
                )


def _resource_name(default: str, product: Product) -> str:
    if given := product.name or next((product.arguments[k] for k in NAME_ARGUMENTS if k in product.arguments), None):
        return str(given)
    if product.aws == "s3:bucket":
        return re.sub("[^a-z0-9]+", "-", default.lower())[:63].strip("-")
    attributes = product.arguments.get("Attributes")
    flags = [attributes.get(key) for key in ("FifoQueue", "FifoTopic")] if isinstance(attributes, dict) else []
    return default.replace(".", "-") + (".fifo" if "true" in (str(flag).lower() for flag in flags) else "")


def resource_clashes(resources: list[ResourcePlan]) -> Iterator[Problem]:
    seen: dict[tuple[str, str], ResourcePlan] = {}
    for resource in resources:
        if (first := seen.setdefault((resource.kind, resource.name), resource)) is not resource:
            message = f"{resource.product} and {first.product} are both the {resource.kind} {resource.name!r}"
            yield Problem(
                "duplicate-resource", f"{message}; let one own it and the other consume it", resource.location
            )
