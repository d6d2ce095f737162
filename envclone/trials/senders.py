"""Where a trial's passes are sent from."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import aiohttp

from envclone.clones.live import LiveClone
from envclone.hub.workload.failures import UnsendableError
from envclone.runtimes.containers.runtime import container_runtime
from envclone.trials.host_load import HostLoad
from envclone.trials.load import Job, Load
from envclone.trials.steps import FullPath

# With these the host's client frames a request in another way.
FRAMING_HEADERS = ("content-length", "expect", "transfer-encoding", "upgrade")
READABLE_INSIDE = {"", "deflate", "gzip", "identity"}


def is_far_away(clone: LiveClone) -> bool:
    return clone.record.runtime != "process" and container_runtime(clone.record.runtime).is_far_away


@asynccontextmanager
async def open_load(
    job: Job, clone: LiveClone, session: aiohttp.ClientSession, warnings: list[str], *, reuse: bool
) -> AsyncIterator[Load]:
    if is_far_away(clone):
        from envclone.trials.inside_load import InsideLoad

        if (obstacle := next(_obstacles(job), None)) is None:
            load = InsideLoad(job, clone)
            try:
                try:
                    await load.open(reuse=reuse)
                except UnsendableError as error:
                    obstacle = str(error)
                else:
                    yield load
                    return
            finally:
                await load.close()
        warnings.append(
            f"the requests were sent from this machine, so latencies include the way to the cluster: {obstacle}"
        )
    yield HostLoad(job, session)


def _obstacles(job: Job) -> Iterator[str]:
    for step in job.steps:
        for path, finder in step.finders.items():
            if isinstance(finder, FullPath):
                yield f"{path} cannot be followed in the clone, where a filter is one == or != against a literal"
        is_read = step.reads_body or (job.log is not None and step is job.steps[-1])
        for name, value in step.headers.items():
            codings = {word.partition(";")[0].strip().lower() for word in value.written.split(",")}
            if name.lower() in FRAMING_HEADERS:
                yield f"`{step.label}` sets {name}, which the sender in the clone does not act on"
            elif name.lower() == "accept-encoding" and is_read and not codings <= READABLE_INSIDE:
                yield f"`{step.label}` accepts a compression that cannot be read in the clone, unlike gzip and deflate"
