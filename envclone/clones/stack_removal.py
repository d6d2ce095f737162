"""Destroying a clone's stacks, consumers first. The keeper does it while the hub is up; failing that, anyone may."""

import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial

from envclone.clones.logs import excerpt
from envclone.clones.redaction import Redactor
from envclone.clones.stand_ins import stand_ins
from envclone.ledger.home import CloneFolder
from envclone.runtimes.process.family import Family, wait_until_gone
from envclone.runtimes.process.identity import send_signal
from envclone.runtimes.process.launch import describe_exit
from envclone.runtimes.process.table import MARK_VARIABLE
from envclone.runtimes.pulumi.record import DRIVER, StackFolder, StackRecord, read_json, stacks_in, write_json

# How long a run is given to finish the steps that it has begun, which spares a recovery.
WIND_DOWN_SECONDS = 10.0
LEAST_SECONDS = 120.0
FAILURES = "stack-failures.json"


@contextmanager
def turn_at_stacks(clone: CloneFolder) -> Iterator[None]:
    """Wait for whoever is destroying them. The kernel lets go for one that is killed."""
    with ExitStack() as stack:
        with suppress(FileNotFoundError):
            folder = os.open(clone.path, os.O_RDONLY)
            stack.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def is_turn_taken(clone: CloneFolder) -> bool:
    with ExitStack() as stack, suppress(FileNotFoundError):
        folder = os.open(clone.path, os.O_RDONLY)
        stack.callback(os.close, folder)
        try:
            fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def has_failed(clone: CloneFolder) -> bool:
    return (clone.path / FAILURES).exists() and bool(stacks_in(clone))


def destroy_stacks(clone: CloneFolder, *, has_hub: bool, retry: bool) -> list[str]:
    """Returns why some are left. Without `retry`, an earlier attempt's failure stands. The caller has the turn."""
    left = {folder: folder.load() for folder in stacks_in(clone)}
    if left and not retry and (earlier := read_json(clone.path / FAILURES)):
        return list(earlier)
    failures: list[str] = []
    failed: list[StackRecord] = []
    with ThreadPoolExecutor(max(len(left), 1)) as pool:
        list(pool.map(partial(_end_run, clone), left, left.values()))
        while wave := _unneeded(left, failed):
            try:
                outcomes = list(pool.map(partial(_destroy, clone, has_hub), wave))
            except KeyboardInterrupt:
                # Ctrl-C does not reach the drivers, and the pool would wait for them.
                for folder in wave:
                    _end_run(clone, folder, left[folder])
                raise
            for folder, failure in zip(wave, outcomes, strict=True):
                record = left.pop(folder)
                failed += [record] if failure else []
                failures += [failure] if failure else []
    if left:
        failures.append(f"these stacks are kept for what consumes them: {', '.join(r.service for r in left.values())}")
    if failures:
        with suppress(OSError):  # Even on a full disk, the caller must go on to end the clone's processes.
            write_json(clone.path / FAILURES, failures)
    return failures


def _unneeded(left: dict[StackFolder, StackRecord], failed: list[StackRecord]) -> list[StackFolder]:
    """Those that no remaining stack consumes. Of a cycle, those for which none waited."""
    held = {name for record in failed for name in record.needs}
    while more := {name for record in left.values() if record.service in held for name in record.needs} - held:
        held |= more
    for needs in ([record.needs for record in left.values()], [record.after for record in left.values()]):
        if wave := [folder for folder, record in left.items() if record.service not in held.union(*needs)]:
            return wave
    return []


def _end_run(clone: CloneFolder, folder: StackFolder, record: StackRecord) -> None:
    if not folder.result.exists() and (driver := read_json(folder.driver)):
        send_signal(driver, signal.SIGINT)
        wait_until_gone([driver], time.monotonic() + WIND_DOWN_SECONDS)
    # After a run that ended by itself, all that is left is what its providers started, and they are to end that.
    if not folder.result.exists():
        Family(f"{clone.clone_id}/{record.service}").end(signal.SIGKILL, 0)


def _destroy(clone: CloneFolder, has_hub: bool, folder: StackFolder) -> str | None:
    record = folder.load()
    log = clone.log(record.service, 1)
    try:
        with nullcontext() if has_hub else stand_ins(clone, folder, record), log.open("ab") as output:
            folder.result.unlink(missing_ok=True)
            code = subprocess.run(
                (*DRIVER, "destroy", str(folder.path)),
                cwd=folder.path,
                env=record.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                timeout=max(record.limit, LEAST_SECONDS),
            ).returncode
        result = read_json(folder.result) or {}
        cause = None if "destroyed" in result else result.get("error", f"its driver {describe_exit(code)}")
    except subprocess.TimeoutExpired:
        Family(record.environment[MARK_VARIABLE]).end(signal.SIGKILL, 0)
        cause = "it ran out of time"
    except OSError as error:
        cause = str(error)
    if cause is None:
        folder.record.unlink()
        return None
    lines = excerpt(log, Redactor(record.secrets))
    return (
        f"the stack {record.service!r} could not be destroyed: {cause}. Its state is kept, and `envclone gc` tries "
        f"again; to give up on what it holds, delete {folder.record}{'. Its last log lines:' if lines else ''}{lines}"
    )
