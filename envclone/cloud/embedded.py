"""How a clone's own AWS emulator is started. The keeper imports this."""

import os
import site
import sys
from pathlib import Path

from envclone.cloud.addresses import ACCOUNT, REGION, client_environment

READY_PATH = "/_ministack/ready"


def emulator_command(*, sealed: bool = False) -> tuple[str, ...]:
    # -P keeps both the working folder and the script's folder off the import path.
    return (sys.executable, "-P", str(Path(__file__).with_name("run_ministack.py")), *(["--sealed"] if sealed else []))


def emulator_environment(port: int, folder: Path, endpoint: str) -> dict[str, str]:
    """Everything but PATH, the locale, HOME and TMPDIR. Lambdas inherit it, and call AWS at `endpoint`.

    MINISTACK_HOST stays unset: only then does a queue's URL name the address that its caller used.
    """
    return {
        **client_environment(endpoint),
        **_import_settings(),
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        # Given a Docker engine, ministack starts containers and removes those of other instances.
        "DOCKER_HOST": f"unix://{folder / 'no-docker.sock'}",
        "STATE_DIR": str(folder / "state"),
        "S3_DATA_DIR": str(folder / "s3"),
        "MINISTACK_ACCOUNT_ID": ACCOUNT,
        "MINISTACK_REGION": REGION,
        "LOG_LEVEL": "WARNING",
    }


def _import_settings() -> dict[str, str]:
    """Keep ministack importable under a private HOME, after `pip install --user` or `--target`."""
    settings = {"PYTHONUSERBASE": site.getuserbase()} if site.ENABLE_USER_SITE else {}
    if folders := [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if Path(entry).is_absolute()]:
        settings["PYTHONPATH"] = os.pathsep.join(folders)
    return settings
