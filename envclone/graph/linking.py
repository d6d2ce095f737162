"""Contracts into a System, with a Problem for each name that leads nowhere."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from envclone.graph.clouds import with_cloud_service
from envclone.graph.containers import product_at
from envclone.graph.referents import Referent, find_referent, owner_of
from envclone.graph.stacks import stack_problems
from envclone.graph.system import Link, System
from envclone.load.addresses import AddressBook
from envclone.model.container import DEFAULT_NETWORK, Attachment, Container
from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import Location, Problem
from envclone.model.references import references_in
from envclone.model.suggest import suggest


def link_contracts(definition: Definition) -> tuple[System, list[Problem]]:
    definition, to_cloud, problems = with_cloud_service(definition)
    links = [
        link for contract in definition.contracts.values() for link in _Linker(definition, contract, problems).run()
    ]
    stated = {(link.consumer, link.callee) for link in links}
    links += [link for link in _compose_links(definition) if (link.consumer, link.callee) not in stated]
    joined = {(link.consumer, link.producer) for link in links}
    links += [link for link in to_cloud if (link.consumer, link.producer) not in joined]
    system = System(definition, tuple(links))
    return system, [*problems, *_settings_problems(system), *stack_problems(system), *_start_deadlock(system)]


def _compose_links(definition: Definition) -> Iterator[Link]:
    """A Compose service does without one that is skipped, unless it shares that one's network or volumes."""
    contracts, skipped = definition.contracts, definition.settings.skip
    services = {name: contract.compose for name, contract in contracts.items() if contract.compose}
    book = AddressBook(_on_default_network(definition) | services if services else {})
    for name, container in services.items():
        run = contracts[name].run
        replaced = {*(run.env if run else ()), *(use.env for use in contracts[name].consumes.values() if use.env)}
        found: dict[tuple[str, str | None], Location] = {}
        for other, need in container.depends_on.items():
            found[other, None] = need.location or container.at("depends_on")
        for mention in book.mentions(name):
            if mention.variable not in replaced:
                callee = contracts[mention.service]
                is_numbered = str(mention.port) in callee.provides
                product = callee.main_name(str(mention.port)) if is_numbered else product_at(callee, mention.port)
                found.setdefault((mention.service, product), mention.location)
        for (other, product), location in found.items():
            if other in contracts and (other not in skipped or other in container.hosts):
                yield Link(name, other, product, location, from_compose=True)


def _on_default_network(definition: Definition) -> dict[str, Container]:
    """The services that only a contract describes, as a Compose service finds them by name."""
    return {
        name: Container(contract.origin.at("service"), networks={DEFAULT_NETWORK: Attachment()})
        for name, contract in definition.contracts.items()
        if contract.run and contract.ports and not (contract.compose or contract.external or contract.stack)
    }


class _Linker:
    """Finds the links of one contract."""

    def __init__(self, definition: Definition, contract: Contract, problems: list[Problem]) -> None:
        self._contracts, self._damaged = definition.contracts, definition.damaged
        self._contract, self._me, self._at = contract, contract.service, contract.origin.at
        self._problems = problems
        self._links: list[Link] = []

    def run(self) -> list[Link]:
        self._link_uses()
        self._link_subscriptions()
        self._check_values()
        self._check_arguments()
        for location, text in self._contract.texts():
            for name in references_in(text):
                self._link_reference(name, location)
        for link in list(self._links):
            self._link_ports_in_value(link)
        self._check_variables()
        return self._links

    def _link_uses(self) -> None:
        for key, use in self._contract.consumes.items():
            location = self._at("consumes", key)
            if (found := self._find(key, "consumes", location)) is None:
                continue
            producer, product = found
            if product is None and (use.env or use.expects or use.sends):
                products = [f"{producer}.{name}" for name in self._contracts[producer].provides]
                self._report("unknown-product", f"{key!r} names no product; {suggest(key, products)}", location)
            else:
                self._links.append(Link(self._me, producer, product, location, use.env, use.expects, use.sends))

    def _link_subscriptions(self) -> None:
        for name, queue in self._contract.provides.items():
            for index, subscription in enumerate(queue.subscribe):
                location = self._at("provides", name, "subscribe", index)
                topic = self._contract.full_name(subscription.topic)
                if (found := self._find(topic, "subscribes to", location)) is None:
                    continue
                link = Link(
                    self._me, *found, location, expects=queue.schema_file, queue=name, enveloped=not subscription.is_raw
                )
                if link.product and self._contracts[link.producer].provides[link.product].aws == "sns:topic":
                    self._links.append(link)
                elif link.producer not in self._damaged:
                    self._report("not-a-topic", f"{topic!r} is not an sns:topic, so it takes no subscription", location)

    def _find(self, key: str, verb: str, location: Location) -> tuple[str, str | None] | None:
        producer, _, product = key.rpartition(".")
        if producer in self._contracts and product in self._contracts[producer].provides:
            return producer, self._contracts[producer].main_name(product)
        if key in self._contracts:
            # A third party does nothing but answer, so to consume it is to call it.
            ports = list(self._contracts[key].ports) if self._contracts[key].external else []
            return key, ports[0] if len(ports) == 1 else None
        if producer in self._damaged or key in self._damaged:
            return None
        start = f"{self._me!r} {verb} {key!r}, but"
        if producer in self._contracts:
            choices = suggest(product, self._contracts[producer].provides)
            self._report("unknown-product", f"{start} {producer!r} provides no {product!r}; {choices}", location)
        else:
            choices = suggest(producer or key, self._contracts.keys() - {self._me})
            self._report("unknown-service", f"{start} there is no service {producer or key!r}; {choices}", location)
        return None

    def _referent(self, name: str, location: Location) -> Referent | None:
        if name.startswith("env.") or owner_of(name, self._contracts, self._me) in self._damaged - {self._me}:
            return None
        try:
            return find_referent(name, self._contracts, self._me)
        except LookupError as error:
            if owner_of(name, self._contracts, self._me) not in self._damaged:
                self._report("unknown-reference", f"${{{name}}}: {error}", location)
            return None

    def _link_reference(self, name: str, location: Location) -> None:
        referent = self._referent(name, location)
        if referent is None or referent.service == self._me or referent.attribute == "public_url":
            return
        consumed = any(referent.service in (key, key.rpartition(".")[0]) for key in self._contract.consumes)
        compose = self._contract.compose
        consumed |= bool(compose and referent.service in compose.depends_on)
        if consumed or any(link.producer == referent.service for link in self._links):
            self._imply(referent, location)
        elif self._contract.consumes or self._me not in self._damaged:
            key = f"{referent.service}.{referent.product}" if referent.product else referent.service
            message = f"${{{name}}} names {referent.service!r}, which {self._me!r} does not consume"
            self._report("not-consumed", f"{message}; add `{key}: {{}}` under `consumes`", location)

    def _check_values(self) -> None:
        for product_name, product in self._contract.provides.items():
            location = self._at("provides", product_name, "value")
            for name in references_in(product.value):
                referent = self._referent(name, location)
                if referent and (not name.startswith("self.") or referent.attribute == "value"):
                    message = "a value may refer only to ${env.NAME} and the ports, resources and secrets of `self`"
                    self._report("unknown-reference", f"${{{name}}}: {message}", location)

    def _check_arguments(self) -> None:
        for product_name, product in self._contract.provides.items():
            location = self._at("provides", product_name, "with")
            for name in references_in([product.arguments, [each.arguments for each in product.subscribe]]):
                referent = self._referent(name, location)
                if name.startswith("env.") or (referent and referent.attribute not in ("arn", "name")):
                    message = "`with` may refer only to the .arn or .name of an AWS resource"
                    self._report("unknown-reference", f"${{{name}}}: {message}", location)
                elif referent:
                    self._link_reference(name, location)

    def _link_ports_in_value(self, link: Link) -> None:
        """An address inside a value is a use of that port, and must lead through the hub like any other."""
        value = self._contracts[link.producer].provides[link.product].value if link.product else None
        for name in references_in(value):
            try:
                referent = find_referent(name, self._contracts, link.producer)
            except LookupError:
                continue
            if referent.attribute != "public_url":
                self._imply(referent, link.location)

    def _imply(self, referent: Referent, location: Location) -> None:
        product = referent.product and self._contracts[referent.service].main_name(referent.product)
        wanted = Link(self._me, referent.service, product, location)
        if referent.product and not any(link.callee == wanted.callee and not link.queue for link in self._links):
            self._links.append(wanted)

    def _check_variables(self) -> None:
        contract, run = self._contract, self._contract.run
        settings = [
            *((name, self._at("run", "env", name)) for name in (run.env if run else ())),
            *((name, self._at("run", "secrets")) for name in (run.secrets if run else ())),
            *((product.env, self._at("provides", name, "env")) for name, product in contract.provides.items()),
            *((use.env, self._at("consumes", key, "env")) for key, use in contract.consumes.items()),
        ]
        seen: dict[str | None, Location] = {}
        for variable, location in settings:
            if variable and variable in seen:
                self._report("repeated-variable", f"{variable} is also set on line {seen[variable].line}", location)
            seen.setdefault(variable, location)

    def _report(self, code: str, message: str, location: Location) -> None:
        self._problems.append(Problem(code, message, location))


def _settings_problems(system: System) -> Iterator[Problem]:
    settings, compose = system.definition.settings, system.definition.compose
    known = {*system.contracts, *system.definition.damaged, *(compose.inactive if compose else ())}
    named = [("skip", name, settings.origin.at("skip", index)) for index, name in enumerate(settings.skip)]
    named += [("policy.grant", name, settings.origin.at("policy", "grant", name)) for name in settings.policy.grant]
    for key, name, location in named:
        if name not in known:
            message = f"{key}: {name!r} is not a service; {suggest(name, system.contracts)}"
            yield Problem("unknown-service", message, location)
    for link in system.links:
        if link.producer in settings.skip and link.consumer not in settings.skip:
            message = f"{link.consumer!r} needs {link.callee!r}, which {settings.origin.at('skip')} skips"
            yield Problem("skipped-service", message, link.location)


def _start_deadlock(system: System) -> Iterator[Problem]:
    """Services may need each other, since all start at once. Jobs may not: their consumers wait."""
    waits: dict[str, dict[str, Location]] = {}
    awaited = {name: system.waits_of(name) for name in system.contracts}
    for link in system.links:
        calls_from_job = system.contracts[link.consumer].is_job and system.protocol(link) and not link.from_compose
        if link.producer in awaited[link.consumer] or calls_from_job:
            waits.setdefault(link.consumer, {})[link.producer] = link.location
    try:
        TopologicalSorter(waits).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"these wait for each other, so none can start: {' -> '.join(cycle)}"
        yield Problem("job-cycle", message, waits[cycle[-2]][cycle[-1]])
