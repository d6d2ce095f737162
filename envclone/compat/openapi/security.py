"""Whether each way that a caller identifies itself is one that the callee takes."""

from envclone.compat.openapi.findings import Leg, contrast
from envclone.compat.openapi.model import Credential, Operation


def compare_security(leg: Leg, caller: Operation, callee: Operation) -> None:
    known = callee.security.scheme_names
    for held in caller.security.alternatives:
        met = (
            asked for asked in callee.security.alternatives if all(_is_met(each, held, caller, known) for each in asked)
        )
        asked = min(met, key=len, default=None)
        if asked is None:
            does, at = (
                (f"may send only {_named(held)}", held[0].node) if held else ("states no credentials", caller.node)
            )
            needs = " or ".join(map(_named, callee.security.alternatives))
            leg.about("security").breaks(contrast(does, at, f"requires {needs}", callee.security.node))
            continue
        for wanted in asked:
            own = next((each for each in held if _serves(each, wanted, known)), None)
            if own is None and wanted.scopes:
                reason = contrast(
                    "sends a header of its own", caller.node, f"requires {_named((wanted,))}", wanted.node
                )
                leg.about("security").doubt(reason)
            elif own and own.issuers and wanted.issuers and not own.issuers <= wanted.issuers:
                issuer = min(own.issuers - wanted.issuers)
                leg.about("security").warn(
                    contrast(f"gets tokens at {issuer}", own.node, "does not name it", wanted.node)
                )


def always_carried(operation: Operation) -> set[tuple[str, str]]:
    """The parameters that its credentials are sure to fill."""
    first, *rest = ({each.carrier for each in held} for held in operation.security.alternatives)
    return first.intersection(*rest)


def _is_met(wanted: Credential, held: tuple[Credential, ...], caller: Operation, known: frozenset[str]) -> bool:
    parameter = caller.parameters.get(wanted.carrier)
    return any(_serves(each, wanted, known) for each in held) or bool(parameter and parameter.required)


def _serves(held: Credential, wanted: Credential, known: frozenset[str]) -> bool:
    """Names are each document's own, unless the callee has that name for another of its schemes."""
    is_another = held.name != wanted.name and held.name in known
    # An API key in the Authorization header is how 2.0 writes a bearer token.
    is_same_kind = held.kind == wanted.kind or {held.kind, wanted.kind} == {"apiKey", "bearer"}
    return not is_another and is_same_kind and held.carrier == wanted.carrier and held.scopes >= wanted.scopes


def _named(credentials: tuple[Credential, ...]) -> str:
    return " and ".join(f"{each.name!r}, {_described(each)}" for each in credentials)


def _described(credential: Credential) -> str:
    kind = (
        "a key in the {} {!r}".format(*credential.carrier) if credential.kind == "apiKey" else f"as {credential.kind}"
    )
    return kind + (f" with the scopes {', '.join(sorted(credential.scopes))}" if credential.scopes else "")
