"""What a project's policy and common sense say of the addresses in its services' settings."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from envclone.model.contract import Contract
from envclone.model.definition import Definition
from envclone.model.errors import Location, Problem
from envclone.model.references import expand

HOST = re.compile(r"([a-z0-9_][a-z0-9_.-]*)(?=(:[0-9]{1,5})?)")
LOOPBACK = r"(?:localhost|127(?:\.[0-9]{1,3}){3}|\[::1\]|host\.docker\.internal)"
LOOPBACK_ADDRESS = re.compile(rf"(?<![\w.-]){LOOPBACK}:[1-9][0-9]*|(?:(?<=//)|(?<=@)){LOOPBACK}(?![\w.:-])", re.I)
BROWSER_ADDRESS = re.compile(r"(?:https?|wss?)://(?:localhost|127\.0\.0\.1):([0-9]{1,5})")
IS_PLAIN = re.compile(r"[\w:/., *-]{1,200}")
# DB_HOST=localhost names somewhere to connect to. HOST=localhost and BIND_HOST=localhost name where to listen.
CALLEE_VARIABLE = re.compile(r"(?!.*(BIND|LISTEN|ALLOWED|RUN_HOST)).+(HOST|HOSTNAME|SERVER|ADDR|ADDRESS)", re.I)


def _settings(contract: Contract, environment: Mapping[str, str]) -> Iterator[tuple[Location, str]]:
    def known(name: str) -> str:
        return environment.get(name.removeprefix("env."), "") if name.startswith("env.") else "$"

    for location, text in contract.texts_and_values():
        yield location, expand(text if isinstance(text, str) else " ".join(text), known)


def _compose_settings(contract: Contract) -> Iterator[tuple[Location, str, str]]:
    """Those that its contract does not replace, each with the key of `run` that would."""
    if (compose := contract.compose) is None or (run := contract.run) is None:
        return
    replaced = {*run.env, *(use.env for use in contract.consumes.values())}
    for name, value in compose.environment.items():
        if value and name not in replaced:
            yield compose.at("environment", name), value, f"env: {{{name}"
    for name, value in compose.build.args.items() if compose.build else ():
        if name not in run.build_args:
            yield compose.at("build"), value, f"build_args: {{{name}"


def _all_settings(contract: Contract, environment: Mapping[str, str]) -> Iterator[tuple[Location, str]]:
    yield from _settings(contract, environment)
    yield from ((location, text) for location, text, _ in _compose_settings(contract))
    if compose := contract.compose:
        yield compose.at("entrypoint"), " ".join(compose.entrypoint or ())
        yield compose.at("command"), " ".join(() if contract.run and contract.run.command else compose.command or ())
        yield compose.at("extra_hosts"), " ".join(word for entry in compose.extra_hosts for word in entry)


def fixed_port_warnings(definition: Definition) -> Iterator[Problem]:
    """An address for the browser, such as http://localhost:8000, leads to whatever has that port on the host."""
    published = {
        port.host_port: f"{name}.{port.number}"
        for name, contract in definition.contracts.items()
        for port in (contract.compose.ports if contract.compose else ())
    }
    for contract in definition.contracts.values():
        for location, text, key in _compose_settings(contract):
            if (found := BROWSER_ADDRESS.search(text)) and (product := published.get(int(found[1]))):
                # A value with a login or a query is not repeated.
                rest = (text[: found.start()], text[found.end() :]) if IS_PLAIN.fullmatch(text) else ("...", "...")
                value = f"${{{product}.public_url}}".join(rest)
                message = (
                    f"{contract.service!r} names {found[0]}, and a clone has other ports. If it is for a browser, put "
                    f'this in a contract of {contract.service!r}: run: {{{key}: "{value}"}}}}'
                )
                yield Problem("localhost", message, location)


def _hosts_in(text: str) -> Iterator[str]:
    """Each word that could be a host, and again with its port if it has one."""
    for word, port in HOST.findall(text):
        yield word.rstrip(".")
        if port:
            yield word.rstrip(".") + port


def forbidden_hosts(definition: Definition, environment: Mapping[str, str]) -> Iterator[Problem]:
    settings = definition.settings
    for contract in definition.contracts.values() if settings.policy.never else ():
        for location, text in _all_settings(contract, environment):
            for host in dict.fromkeys(_hosts_in(text.lower())):
                if pattern := next((p for p in settings.policy.never if fnmatchcase(host, p.lower())), None):
                    rule = f"policy.never forbids {pattern!r} ({settings.origin.at('policy', 'never')})"
                    yield Problem("forbidden-host", f"{contract.service!r} names {host}, and {rule}", location)


def localhost_warnings(definition: Definition, environment: Mapping[str, str]) -> Iterator[Problem]:
    for contract in definition.contracts.values():
        found = [(at, m[0]) for at, text in _settings(contract, environment) if (m := LOOPBACK_ADDRESS.search(text))]
        for name, value in contract.run.env.items() if contract.run else ():
            if CALLEE_VARIABLE.fullmatch(name) and re.fullmatch(LOOPBACK, value, re.I):
                found.append((contract.origin.at("run", "env", name), f"{name}={value}"))
        for location, address in found:
            message = (
                f"{contract.service!r} names {address}, which is on your own machine and not part of the clone; "
                "consume a product and use ${SERVICE.PRODUCT.url}, or $PORT for its own"
            )
            yield Problem("localhost", message, location)
