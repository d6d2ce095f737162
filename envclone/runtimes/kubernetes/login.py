"""A context of the user's kubeconfig, as the official client's configuration."""

import logging
import os
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from kubernetes.client import ApiClient, Configuration
from kubernetes.config import kube_config
from kubernetes.config.kube_config import KubeConfigLoader, KubeConfigMerger

from envclone.model.errors import CloneError, EnvcloneError, InputError, Problem
from envclone.model.suggest import suggest
from envclone.runtimes.kubernetes.locator import Locator, lent
from envclone.runtimes.kubernetes.proxy import set_proxy

CONNECTIONS, REFRESH_SECONDS = 16, 30.0
IMPERSONATION = ("as", "as-uid", "as-groups", "as-user-extra")


def log_in(locator: Locator, keys: Path) -> ApiClient:
    """The client writes embedded keys to files. They go in `keys`, since it leaves them behind when it is killed."""
    configuration = Configuration()
    kube_config._temp_files.clear()  # Or it would reuse those of another login, which may be about to go.
    try:
        merged = KubeConfigMerger(os.pathsep.join(filter(_has_content, locator.files.split(os.pathsep)))).config
        names = [str(entry["name"]) for entry in merged["contexts"]] if merged else []
        if locator.context not in names:
            choices = suggest(locator.context, names) if names else "it has none at all"
            message = f"there is no context {locator.context!r} in {locator.files}; {choices}"
            raise InputError(Problem("unknown-context", message))
        _refuse_impersonation(merged, locator.context)
        _lend_environment(merged)
        loader = KubeConfigLoader(merged, locator.context, config_base_path=None, temp_file_path=str(keys))
        with _complaints() as complaints:
            loader.load_and_set(configuration)
        set_proxy(configuration, getattr(loader, "proxy", None))
    except EnvcloneError:
        raise
    except Exception as error:
        # The words of a parser may quote a key.
        why = getattr(error, "strerror", None) or "it is damaged, or names a file that is not there"
        raise CloneError(f"cannot read the context {locator.context!r} from {locator.files}: {why}") from None
    if complaints:
        why = complaints[0].getMessage().strip().rpartition("\n")[2]
        raise CloneError(f"cannot log in to the cluster of the context {locator.context!r}: {why}")
    # The refusal of such a header would quote it.
    if not all(token.isascii() and token.strip().isprintable() for token in configuration.api_key.values()):
        raise CloneError(f"the token of the context {locator.context!r} is damaged")
    configuration.retries, configuration.connection_pool_maxsize = False, CONNECTIONS
    if refresh := configuration.refresh_api_key_hook:
        configuration.refresh_api_key_hook = _Refresh(refresh)
    client = ApiClient(configuration)
    client.user_agent = "envclone"
    if configuration.verify_ssl and configuration.host.startswith("https"):
        files = dict.fromkeys(("ca_certs", "cert_file", "key_file"))
        client.rest_client.pool_manager.connection_pool_kw.update(files, ssl_context=_trust(configuration))
    return client


def _trust(configuration: Configuration) -> ssl.SSLContext:
    """As kubectl's. From 3.13 on, Python's default refuses the authorities of many clusters."""
    try:
        trust = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if configuration.cert_file:
            trust.load_cert_chain(configuration.cert_file, configuration.key_file)
    except OSError:
        raise CloneError("a certificate or a key of that context of your kubeconfig is damaged") from None
    return trust


class _Refresh:
    """In a token's last minutes, the client would run the login program for every call."""

    def __init__(self, refresh: Callable[[Configuration], None]) -> None:
        self._refresh, self._turn, self._last = refresh, threading.Lock(), time.time()

    def __call__(self, configuration: Any) -> None:
        with self._turn:
            if time.time() - self._last >= REFRESH_SECONDS:
                proxy = configuration.proxy  # It would put back the kubeconfig's, as that is written.
                self._refresh(configuration)
                configuration.proxy, configuration.refresh_api_key_hook, self._last = proxy, self, time.time()


def _has_content(file: str) -> bool:
    """kubectl passes over an empty file, and the client does not."""
    return Path(file).exists() and Path(file).stat().st_size > 0


def _refuse_impersonation(merged: Any, context: str) -> None:
    """The client ignores it, and would act with all the rights of the login itself."""
    name = merged["contexts"].get_with_name(context)["context"].safe_get("user")
    entry = merged["users"].get_with_name(name, safe=True)
    user = (entry.value.get("user") if entry else None) or {}
    if key := next((key for key in IMPERSONATION if user.get(key)), None):
        raise CloneError(
            f"the user of the context {context!r} has `{key}`, and envclone cannot act as another; "
            "use a context with a login of its own"
        )


def _lend_environment(merged: Any) -> None:
    variables = [{"name": name, "value": value} for name, value in lent.items()]
    for entry in merged.value["users"]:
        if program := (entry.value.get("user") or {}).get("exec"):
            program["env"] = [*variables, *(program.get("env") or ())]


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
