"""Reading security requirements, as what a call has to carry."""

from envclone.compat.openapi.model import Credential, Security
from envclone.compat.openapi.vocabulary import one_of
from envclone.compat.references import Node
from envclone.model.suggest import suggest

TYPES = ("apiKey", "http", "basic", "oauth2", "openIdConnect", "mutualTLS")
AUTHORIZATION = ("header", "authorization")


def read_security(requirements: Node, schemes: Node) -> Security:
    defined = dict(schemes.members())
    alternatives = []
    for requirement in requirements.elements():
        credentials = []
        for name, scopes in requirement.members():
            if name not in defined:
                raise scopes.error(f"{name!r} is not one of this document's security schemes; {suggest(name, defined)}")
            credentials.append(_credential(name, scopes, defined[name].resolved()))
        alternatives.append(tuple(credentials))
    return Security(requirements, tuple(alternatives) or ((),), frozenset(defined))


def _credential(name: str, node: Node, scheme: Node) -> Credential:
    kind, carrier = one_of(scheme.get("type"), TYPES), AUTHORIZATION
    if kind == "apiKey":
        location, key = one_of(scheme.get("in"), ("header", "query", "cookie")), scheme.get("name").expect(str)
        carrier = location, key.lower() if location == "header" else key
    elif kind == "http":
        kind = scheme.get("scheme").expect(str).lower()
    elif kind == "mutualTLS":
        carrier = "", ""
    elif kind != "basic":
        kind = "bearer"
    holders = (scheme, *(flow for _, flow in scheme.get("flows").members()))
    urls = (holder.get(key).value for holder in holders for key in ("tokenUrl", "authorizationUrl", "openIdConnectUrl"))
    scopes = frozenset(scope.expect(str) for scope in node.elements())
    return Credential(node, name, kind, carrier, scopes, frozenset(str(url) for url in urls if url))
