"""Compose's `post_start` hooks."""

import asyncio
from collections.abc import Iterable

from envclone.model.container import Hook
from envclone.runtimes.containers.life.handle import Handle, NotRunError
from envclone.runtimes.containers.life.run import Run
from envclone.runtimes.protocol import StartError


async def run_hooks(hooks: Iterable[Hook], handle: Handle, run: Run, timeout: float) -> None:
    """Raises StartError."""
    for number, hook in enumerate(hooks, 1):
        try:
            code, output = await handle.run(hook, timeout)
            handle.append(output)
            how = "did not finish in time" if code is None else f"exited with code {code}"
        except NotRunError as error:
            code, how = None, f"could not be run: {error}"
        if code != 0:
            await asyncio.wait([run.exit], timeout=0.5)  # Its own end would be the better explanation.
            raise StartError(
                f"{run.story} before its post_start hooks had run"
                if run.exit.done()
                else f"could not start: its post_start hook {number} {how}"
            )
