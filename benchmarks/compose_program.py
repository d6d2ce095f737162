"""Finding Docker Compose 5."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

LEAST_VERSION = 5
PREFIX = Path(sys.prefix) / "compose"


def version_of(command: list[str]) -> str | None:
    """None unless it runs and is new enough."""
    try:
        text = subprocess.run([*command, "version", "--short"], capture_output=True, text=True, check=False).stdout
    except OSError:
        return None
    if text.strip() == "dev":  # All that conda-forge's build says of itself.
        return "dev"
    found = re.search(r"(\d+)\.\S+", text)
    return found[0] if found and int(found[1]) >= LEAST_VERSION else None


def find_compose() -> list[str]:
    """Raises LookupError with the reason."""
    if given := os.environ.get("COMPOSE"):
        if not version_of(shlex.split(given)):
            raise LookupError(f"COMPOSE={given} is not Docker Compose {LEAST_VERSION} or later")
        return shlex.split(given)
    installed = [str(PREFIX / "bin/docker-compose")]
    if found := next(filter(version_of, (["docker", "compose"], ["docker-compose"], installed)), None):
        return found
    if not shutil.which("micromamba"):
        raise LookupError(f"there is no Docker Compose {LEAST_VERSION}, nor micromamba to install it; set COMPOSE")
    print(f"installing Docker Compose in {PREFIX}", flush=True)
    create = [
        "micromamba",
        "create",
        "--yes",
        "--prefix",
        str(PREFIX),
        "--override-channels",
        "--channel",
        "conda-forge",
    ]
    done = subprocess.run([*create, f"docker-compose>={LEAST_VERSION}"], capture_output=True, text=True, check=False)
    if not version_of(installed):
        raise LookupError(f"micromamba could not install Docker Compose: {done.stderr.strip()}")
    return installed
