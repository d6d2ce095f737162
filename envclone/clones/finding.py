"""A running clone, by its name."""

from envclone.clones.live import LiveClone
from envclone.clones.registry import Registry
from envclone.ledger.home import Home
from envclone.model.errors import CloneError


def find_running(project: str | None, name: str, *, or_starting: bool = False) -> LiveClone:
    home = Home.of_user()
    record = Registry(home).find(project, name)
    if record.state != "running" and not (or_starting and record.state == "starting"):
        raise CloneError(f"the clone {name} is still {record.state}")
    return LiveClone(record, home)
