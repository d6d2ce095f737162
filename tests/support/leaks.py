"""Looking for what clones leave behind, by means that the product does not use itself."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial

import psutil

from envclone.clones.registry import Registry
from envclone.ledger.home import Home
from envclone.model.errors import CloneError
from envclone.runtimes.containers.owner import HOME_LABEL, home_id


def processes_in(home):
    """Those that work in the state folder, or name it on their command line as keepers do."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            words = [process.cwd(), *process.cmdline()]
            if process.pid != os.getpid() and any(word.startswith(str(home)) for word in words):
                found.append(process)
    return found


def ledger_rows(home, query):
    with (
        suppress(sqlite3.DatabaseError),
        closing(sqlite3.connect(Home(home).ledger.as_uri() + "?mode=rw", uri=True)) as db,
    ):
        return db.execute(query).fetchall()
    return []


def _label_filter(home):
    return {"label": f"{HOME_LABEL}={home_id(Home(home))}"}


def on_engine(home, api):
    """The kind and name of each container, network and volume that has this state folder's label."""
    ours = _label_filter(home)
    return [
        *(
            ("container", (found["Names"] or [found["Id"]])[0].lstrip("/"))
            for found in api.containers(all=True, filters=ours)
        ),
        *(("network", found["Name"]) for found in api.networks(filters=ours)),
        *(("volume", found["Name"]) for found in api.volumes(filters=ours)["Volumes"] or []),
    ]


def clear_engine(home, api):
    """So that a test that leaks fails once, and does not also fill the engine."""
    remove = {
        "container": partial(api.remove_container, force=True, v=True),
        "network": api.remove_network,
        "volume": api.remove_volume,
    }
    for kind, name in on_engine(home, api):
        with suppress(OSError):
            remove[kind](name)


def leftovers(home, api=None):
    """With `api`, also those on the engine."""
    rows = ledger_rows(home, "SELECT id FROM clones UNION ALL SELECT locator FROM resources")
    folders = [*home.glob("clones/*"), *home.glob("scratch/*")]
    return [*processes_in(home), *folders, *rows, *(on_engine(home, api) if api else [])]


def keeper_and_warden(home):
    """Of the one clone in `home`, or None while it has none."""
    pids = ledger_rows(home, "SELECT keeper, locator FROM clones JOIN resources ON clone = id WHERE kind = 'warden'")
    return tuple(int(identity.partition(":")[0]) for identity in pids[0]) if pids else None


def sweep(home):
    with suppress(CloneError):
        registry = Registry(Home(home))
        registry.remove_each(registry.all(None))


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def eventually(condition, seconds=30):
    """The condition's value as soon as it is true, or its last value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def is_whole(home):
    """Whether SQLite finds nothing wrong with the ledger."""
    return ledger_rows(home, "PRAGMA integrity_check") == [("ok",)] and not ledger_rows(
        home, "PRAGMA foreign_key_check"
    )


def keepers(home):
    """The warden, and then the keeper, as far as they exist."""
    found = []
    for process in processes_in(home):
        with suppress(psutil.Error):
            if "envclone.clones.keeper" in process.cmdline():
                found.append((process.ppid(), process))
    pids = {process.pid for _, process in found}
    return {"keeper" if parent in pids else "warden": process for parent, process in found}


def bound_addresses(processes):
    """Where they listen for TCP, or take UDP."""
    addresses = set()
    for process in processes:
        with suppress(psutil.Error):
            bound = (psutil.CONN_LISTEN, psutil.CONN_NONE)
            addresses |= {each.laddr for each in process.net_connections() if each.status in bound and each.laddr}
    return addresses
