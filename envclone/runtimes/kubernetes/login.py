"""A context of the user's kubeconfig, as the official client's configuration."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from kubernetes.client import Configuration
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from envclone.model.errors import CloneError, InputError, Problem
from envclone.model.suggest import suggest
from envclone.runtimes.kubernetes.locator import LOGIN_VARIABLE, Locator

CONNECTIONS = 16


def log_in(locator: Locator, keys: Path) -> Configuration:
    """The client writes embedded keys to files. They go in `keys`, since it leaves them behind when it is killed."""
    configuration = Configuration()
    try:
        merged = KubeConfigMerger(locator.files).config
        names = [str(entry["name"]) for entry in merged["contexts"]] if merged else []
        if locator.context not in names:
            choices = suggest(locator.context, names) if names else "it has none at all"
            message = f"there is no context {locator.context!r} in {locator.files}; {choices}"
            raise InputError(Problem("unknown-context", message))
        _lend_environment(merged)
        loader = KubeConfigLoader(merged, locator.context, config_base_path=None, temp_file_path=str(keys))
        with _complaints() as complaints:
            loader.load_and_set(configuration)
    except InputError:
        raise
    except Exception as error:
        # The words of a parser may quote a key.
        why = getattr(error, "strerror", None) or "it is damaged, or names a file that is not there"
        raise CloneError(f"cannot read the context {locator.context!r} from {locator.files}: {why}") from None
    if complaints:
        why = complaints[0].getMessage().strip().rpartition("\n")[2]
        raise CloneError(f"cannot log in to the cluster of the context {locator.context!r}: {why}")
    configuration.retries, configuration.connection_pool_maxsize = False, CONNECTIONS
    return configuration


def _lend_environment(merged: Any) -> None:
    lent = [{"name": name, "value": value} for name, value in json.loads(os.environ.get(LOGIN_VARIABLE, "{}")).items()]
    for entry in merged.value["users"]:
        if program := (entry.value.get("user") or {}).get("exec"):
            program["env"] = [*lent, *(program.get("env") or ())]


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """When a login program fails, the client only logs that, and goes on as nobody."""
    handler = BufferingHandler(100)
    handler.setLevel(logging.ERROR)
    logging.root.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.root.removeHandler(handler)
