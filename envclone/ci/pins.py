"""The refs that services are pinned to. A job's checkout seldom has any tag, or any branch but its own."""

from collections.abc import Mapping

from envclone.ci.checkout import Checkout
from envclone.model.contract import Contract


def fetch_pins(checkout: Checkout, contracts: Mapping[str, Contract], replaced: Mapping[str, str]) -> None:
    """If one is missing, everything is fetched, since the contracts at that ref may have pins of their own."""
    pins = [*replaced.items(), *((name, each.source.ref) for name, each in contracts.items() if each.source)]
    for contract in contracts.values():
        pins += [
            (key if key in contracts else key.rpartition(".")[0], use.ref) for key, use in contract.consumes.items()
        ]
    elsewhere = {name for name, contract in contracts.items() if contract.source and contract.source.git}
    own = {ref for service, ref in pins if ref and service not in elsewhere}
    if not all(checkout.commit(ref) or checkout.commit(f"refs/remotes/origin/{ref}") for ref in own):
        checkout.fetch_everything()
