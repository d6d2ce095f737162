"""Who trusts whom in a clone with third parties. The caller settles it, since the keeper loads no cryptography."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from envclone.graph.external_plan import AUTHORITY_REFERENCE, PROXY_REFERENCE, ROOTS_REFERENCE, Trust
from envclone.graph.plan import Plan, ServicePlan
from envclone.model.container import Payload
from envclone.model.errors import InputError, Problem
from envclone.model.extras import missing_extra
from envclone.runtimes.process.ports import LOOPBACK

CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
# Each takes the place of a client's own roots, so its file must hold the public ones too.
ROOTS_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
)
AUTHORITY_VARIABLES = ("NODE_EXTRA_CA_CERTS", "DENO_CERT")
ROOTS_IN_CONTAINER, AUTHORITY_IN_CONTAINER = "/envclone/roots.pem", "/envclone/authority.pem"


def with_trust(plan: Plan, clone_id: str, environment: Mapping[str, str]) -> Plan:
    """Raises InputError."""
    given = {name: environment[name] for name in ("SSL_CERT_FILE", "SSL_CERT_DIR") if environment.get(name)}
    roots = tuple((name, str(Path(value).absolute())) for name, value in given.items())
    services = [replace(s, external=replace(s.external, roots=roots)) if s.external else s for s in plan.services]
    hosts = {s.name: s.external.origin.host for s in services if s.external and s.external.intercept}
    if not hosts:
        return replace(plan, services=tuple(services))
    if find_spec("cryptography") is None:
        location = next(s.location for s in services if s.name in hosts)
        raise InputError(Problem("missing-extra", missing_extra("intercept"), location))
    from envclone.clones.external.certificates import make_certificates

    authority, identity = make_certificates(clone_id, list(hosts.values()), plan.ttl)
    trust = Trust(authority, authority + _public_roots(given.get("SSL_CERT_FILE")), identity)
    services = [_as_process(s, list(hosts)) if s.on_host else _as_container(s, trust) for s in services]
    return replace(plan, services=tuple(services), trust=trust)


def _public_roots(own_file: str | None) -> str:
    """The system's, the caller's own, and those that Python's clients bring along."""
    import ssl

    from botocore.httpsession import get_cert_path

    found: dict[str, None] = {}
    for file in filter(None, (ssl.get_default_verify_paths().openssl_cafile, own_file, get_cert_path(True))):
        with suppress(OSError):
            found |= dict.fromkeys(CERTIFICATE.findall(Path(file).read_text(errors="replace")))
    return "".join(f"{certificate}\n" for certificate in found)


def _settings(roots: str, authority: str) -> dict[str, str]:
    return dict.fromkeys(ROOTS_VARIABLES, roots) | dict.fromkeys(AUTHORITY_VARIABLES, authority)


def _as_process(service: ServicePlan, intercepted: list[str]) -> ServicePlan:
    if not any(product.rpartition(".")[0] in intercepted for product in service.calls):
        return service
    settings = _settings(f"${{{ROOTS_REFERENCE}}}", f"${{{AUTHORITY_REFERENCE}}}") | {"NODE_USE_ENV_PROXY": "1"}
    settings |= dict.fromkeys(("HTTPS_PROXY", "https_proxy"), f"${{{PROXY_REFERENCE}}}")
    settings |= dict.fromkeys(("NO_PROXY", "no_proxy"), LOOPBACK)
    # Unlike the hub, a proxy that is not up yet cannot hold a connection.
    waits = {**service.waits_for, **dict.fromkeys(intercepted, "service_completed_successfully")}
    return replace(service, env={**service.env, **settings}, waits_for=waits)  # type: ignore[arg-type]


def _as_container(service: ServicePlan, trust: Trust) -> ServicePlan:
    """Every container, since the hub answers the name for all of them."""
    if service.container is None or service.container.is_apart:
        return service
    files = (
        Payload("envclone-roots", ROOTS_IN_CONTAINER, text=trust.roots),
        Payload("envclone-authority", AUTHORITY_IN_CONTAINER, text=trust.authority),
    )
    container = replace(service.container, payloads=(*service.container.payloads, *files))
    settings = _settings(ROOTS_IN_CONTAINER, AUTHORITY_IN_CONTAINER)
    return replace(service, env={**service.env, **settings}, container=container)
