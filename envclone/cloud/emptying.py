"""`python -m envclone.cloud.emptying URL ACCOUNT [SERVICE/REGION...]` empties one account of a shared cloud.

It is a program, so that a warden need not load boto3. It says why it failed on standard output.
"""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError

from envclone.cloud.addresses import REGION
from envclone.cloud.clients import MOST_CONNECTIONS, isolated_client
from envclone.cloud.health import services_of_emulator
from envclone.cloud.inventory import CLIENT_NAMES, MAKERS, SERVICES, Kind
from envclone.cloud.teardowns import TEARDOWNS, listed, remove_stack
from envclone.model.errors import CloneError, EnvcloneError

PATIENCE_SECONDS = 20.0
PAUSE_SECONDS = 0.2
NOT_IMPLEMENTED = ("InvalidAction", "NotImplemented", "UnknownOperationException", "UnsupportedOperation")


def empty_account(url: str, account: str, uses: Iterable[tuple[str, str]]) -> None:
    """It has succeeded only when a whole look finds nothing, which also catches what was still being created."""

    def connect(service: str, region: str = REGION) -> Any:
        return isolated_client(CLIENT_NAMES.get(service, service), url, account, region)

    places = _places(services_of_emulator(url, account), set(uses))
    clients = [(service, connect(service, region)) for service, region in places]
    kinds = [(client, kind) for service, client in clients for kind in SERVICES[service]]
    deadline = None
    while findings := [found for client, kind in kinds for found in _clear(client, kind, connect)]:
        deadline = deadline or time.monotonic() + PATIENCE_SECONDS
        if time.monotonic() > deadline:
            raise CloneError(max(findings, key=len))
        if any(findings):
            time.sleep(PAUSE_SECONDS)


def _places(states: dict[str, str], uses: set[tuple[str, str]]) -> list[tuple[str, str]]:
    """LocalStack loads a service at its first call, so one that is not running holds nothing."""
    used = {service for service, _ in uses}
    regions = sorted({REGION, *(region for _, region in uses)})
    may_have_spread = "running" not in states.values() and not MAKERS.isdisjoint(used)

    def may_hold_something(service: str) -> bool:
        state = states.get(CLIENT_NAMES.get(service, service), states.get(service))
        if service in used:
            return state != "disabled"
        return state == "running" or (state == "available" and may_have_spread)

    return [(service, region) for service in SERVICES if may_hold_something(service) for region in regions]


def _clear(client: Any, kind: Kind, connect: Callable[[str], Any]) -> list[str]:
    """For each thing found: why it is still there, or nothing if it was removed."""

    def remove(arguments: dict[str, str]) -> str | None:
        try:
            if kind.removal == "stack":
                return "" if remove_stack(client, arguments, connect) else None
            if kind.removal in TEARDOWNS:
                return "" if TEARDOWNS[kind.removal](client, arguments) else None
            getattr(client, kind.removal)(**arguments)
        except ClientError as error:
            return f"{next(iter(arguments.values()))}: {error}"
        return ""

    try:
        things = listed(client, kind.listing, kind.search, **kind.filters)
    except ClientError as error:
        status, code = error.response["ResponseMetadata"].get("HTTPStatusCode"), error.response["Error"].get("Code")
        return [] if status in (404, 501) or code in NOT_IMPLEMENTED else [str(error)]
    with ThreadPoolExecutor(MOST_CONNECTIONS) as pool:
        return [finding for finding in pool.map(remove, things) if finding is not None]


def main(url: str, account: str, *uses: str) -> int:
    try:
        empty_account(url, account, ((use.partition("/")[0], use.partition("/")[2]) for use in uses))
    except (EnvcloneError, BotoCoreError, ResponseParserError) as error:
        print(str(error) or "it still lists what it has removed")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
