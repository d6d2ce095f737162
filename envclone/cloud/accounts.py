"""A clone's account in a shared cloud, as the ledger knows it. The warden imports this."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from envclone.model.errors import CloneError

CLOUD_ACCOUNT, CLOUD_USE = "cloud-account", "cloud-use"
"""Kinds of resource in the ledger: `URL ACCOUNT`, and each `SERVICE/REGION` that was called in it."""


def empty_accounts(resources: Sequence[tuple[str, str]]) -> None:
    """`resources` are one clone's. Raises CloneError if anything may be left."""
    uses = [locator for kind, locator in resources if kind == CLOUD_USE]
    for url, account in (locator.split() for kind, locator in resources if kind == CLOUD_ACCOUNT and uses):
        command = [sys.executable, "-P", "-m", "envclone.cloud.emptying", url, account, *uses]
        done = subprocess.run(
            command, env=_environment(), stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
        if done.returncode:
            reason = (done.stdout.strip() or done.stderr.strip() or "it was interrupted").splitlines()[-1]
            raise CloneError(f"cannot empty the clone's account {account}: {reason}; `envclone gc` tries again")


def _environment() -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    # It must be this very envclone, also when that is run from a checkout.
    if not (installed_in := Path(__file__).parents[2]).name.endswith("-packages"):
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(installed_in), os.environ.get("PYTHONPATH")]))
    return environment
