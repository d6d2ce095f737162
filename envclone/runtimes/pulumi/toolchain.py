"""Finding the Pulumi CLI and SDK, and the settings that keep a stack's state private."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from envclone.model.errors import CloneError, Problem
from envclone.model.extras import missing_extra

NO_DOWNLOADS = "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION"
NO_CLI = (
    "stacks need the Pulumi CLI, and there is no `pulumi` on PATH. It needs no account. Install it with "
    "`brew install pulumi`, or `curl -fsSL https://get.pulumi.com | sh`, or see https://www.pulumi.com/docs/install/"
)


def find_cli() -> Path:
    """Raises CloneError, which says how to install whatever is missing."""
    folders = (*os.get_exec_path(), Path(sys.executable).parent, Path.home() / ".pulumi" / "bin")
    found = shutil.which("pulumi", path=os.pathsep.join(map(str, folders)))
    missing = [*([] if found else [NO_CLI]), *([] if find_spec("pulumi") else [missing_extra("pulumi")])]
    if missing or not found:
        raise CloneError(*(Problem("no-pulumi", message) for message in missing))
    # Its language hosts lie beside the real file, unless the link leads to a version manager.
    real = Path(found).resolve()
    return real if real.name == "pulumi" else Path(found)


def private_settings(folder: Path, cli: Path, path: str, spare_plugins: Path) -> dict[str, str]:
    """Make a backend and a Pulumi home in `folder`, and return the variables that lead there.

    `spare_plugins` keeps what Pulumi downloads, for a user who has no folder of plugins.
    """
    home, backend = folder / "pulumi-home", folder / "backend"
    home.mkdir()
    backend.mkdir()
    # Of the user's own home it shares only the plugins, and so none of their logins.
    plugins = Path(os.environ.get("PULUMI_HOME") or Path.home() / ".pulumi") / "plugins"
    if not plugins.is_dir():
        (plugins := spare_plugins).mkdir(exist_ok=True)
    (home / "plugins").symlink_to(plugins)
    return {
        "PATH": f"{cli.parent}{os.pathsep}{path}",
        "PULUMI_HOME": str(home),
        "PULUMI_BACKEND_URL": backend.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": os.urandom(16).hex(),
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        **({NO_DOWNLOADS: os.environ[NO_DOWNLOADS]} if NO_DOWNLOADS in os.environ else {}),
    }
