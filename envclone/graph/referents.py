"""What a `${reference}` stands for, or why it stands for nothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from envclone.model.contract import Contract
from envclone.model.suggest import suggest

PORT_ATTRIBUTES = ("url", "host", "port", "public_url")
RESOURCE_ATTRIBUTES = ("url", "host", "port", "name", "arn", "public_url")
OWN_ATTRIBUTES = ("data", "python")


@dataclass(frozen=True)
class Referent:
    service: str
    product: str | None
    """None for a secret, or for the service's own folder."""
    attribute: str


def owner_of(name: str, contracts: Mapping[str, Contract], me: str | None) -> str:
    """The service that a reference names, which may not exist. A service's own name may hold dots."""
    parts = name.split(".")
    if parts[0] == "self" and me:
        return me
    candidates = (".".join(parts[:-2]), ".".join(parts[:-1]))
    return next((candidate for candidate in candidates if candidate in contracts), candidates[0] or parts[0])


def find_referent(name: str, contracts: Mapping[str, Contract], me: str | None) -> Referent:
    """Raises LookupError with the reason and the choices."""
    service = owner_of(name, contracts, me)
    if service not in contracts:
        hint = f"if it is meant for the program itself, write $${{{name}}}"
        raise LookupError(f"{service!r} is not a service ({hint}); {suggest(service, {*contracts, 'self', 'env'})}")
    contract, is_own = contracts[service], name.startswith("self.")
    product, _, attribute = name.removeprefix("self." if is_own else f"{service}.").partition(".")
    if is_own and not attribute and product in OWN_ATTRIBUTES:
        return Referent(service, None, product)
    if product == "secrets" and product not in contract.provides:
        secrets = contract.run.secrets if contract.run else ()
        if attribute not in secrets:
            raise LookupError(f"{service!r} has no secret {attribute!r} in run.secrets; {suggest(attribute, secrets)}")
        return Referent(service, None, "secrets")
    if product not in contract.provides:
        choices = {*contract.provides, *(OWN_ATTRIBUTES if is_own else ())}
        raise LookupError(f"{service!r} provides no {product!r}; {suggest(product, choices)}")
    if contract.provides[product].aws:
        attributes: tuple[str, ...] = RESOURCE_ATTRIBUTES
    elif contract.provides[product].is_stdio:
        attributes = ("command",)
    elif contract.protocol_of(product):
        attributes = PORT_ATTRIBUTES
    else:
        attributes, attribute = ("value",), attribute or "value"
    if attribute not in attributes:
        lacks = f"has no {attribute!r}" if attribute else "needs one more part"
        raise LookupError(f"{service}.{product} {lacks}; {suggest(attribute, attributes)}")
    return Referent(service, product, attribute)


def wired_attribute(contract: Contract, product: str) -> str:
    """What `env: NAME` receives of a product."""
    if kind := contract.provides[product].aws:
        return {"sqs:queue": "url", "sns:topic": "arn"}.get(kind, "name")
    if contract.provides[product].is_stdio:
        return "command"
    return "url" if contract.protocol_of(product) else "value"
