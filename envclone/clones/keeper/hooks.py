"""Running a project's init hooks against the clone's cloud, one after another."""

import asyncio
import os
from collections.abc import Callable

from envclone.clones.order import Order
from envclone.cloud.addresses import client_environment
from envclone.cloud.hooks import hook_command, write_commands
from envclone.graph.cloud_plan import CloudPlan
from envclone.ledger.home import CloneFolder
from envclone.runtimes.process.launch import Launch, describe_exit, spawn
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.protocol import StartError

HOOK_SECONDS = 600


async def run_hooks(
    cloud: CloudPlan,
    endpoint: str,
    order: Order,
    folder: CloneFolder,
    record: Callable[[str], None],
    tell: Callable[[str], None],
) -> None:
    """Their output goes to the emulator's log. Raises StartError."""
    name, path = order.plan.emulator, order.inherited["PATH"]
    private = folder.of_service(name) / "hooks"
    no_cli = private / "no-cli"
    write_commands(private / "bin", endpoint, path, no_cli)
    environment = {
        **order.inherited,
        **client_environment(endpoint, cloud),
        **dict.fromkeys(("HOME", "TMPDIR"), str(private)),
        "PATH": f"{private / 'bin'}{os.pathsep}{path}",
        "PYTHONUNBUFFERED": "1",
        "ENVCLONE_BUCKET_PREFIX": cloud.prefix,
        MARK_VARIABLE: f"{folder.clone_id}/{name}/hooks",
    }
    for hook in cloud.hooks:
        tell(f"running {(shown := hook.relative_to(cloud.folder))}")
        try:
            launch = Launch(hook_command(hook, path), environment, cloud.folder, folder.log(name, 1))
            process, _ = await spawn(launch, record)
            code = await asyncio.wait_for(process.wait(), HOOK_SECONDS)
            failure = "found no AWS CLI" if no_cli.exists() else describe_exit(code) if code else None
        except TimeoutError:
            failure = f"had not finished after {HOOK_SECONDS // 60} minutes"
        except OSError as error:
            failure = f"cannot be read: {error.strerror}"
        except StartError as error:
            failure = str(error)
        if failure:
            raise StartError(f"could not be prepared: the hook {shown} {failure}")
