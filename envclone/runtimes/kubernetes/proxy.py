"""The proxy on the way to a cluster, chosen as kubectl chooses it. The client's calls and its sockets each differ."""

import os
from ipaddress import ip_address
from urllib.parse import unquote, urlsplit

from kubernetes.client import Configuration
from kubernetes.client.rest import should_bypass_proxies
from urllib3.util import make_headers

from envclone.model.errors import CloneError
from envclone.runtimes.kubernetes.locator import lent

# Given no proxy, or no exception to it, the WebSocket library would read the variables by its own rules.
UNUSED_PROXY, EVERY_HOST, NO_HOST = "http://unused.invalid:80", "*", "unused.invalid"


def set_proxy(configuration: Configuration, written: str | None) -> None:
    """`written` is the kubeconfig's `proxy-url`. Raises CloneError."""
    if not (url := written or _from_variables(configuration.host)):
        configuration.proxy, configuration.no_proxy = UNUSED_PROXY, EVERY_HOST
        return
    try:
        proxy = urlsplit(url if "://" in url else f"http://{url}")
        if proxy.scheme != "http" or not proxy.hostname:
            raise ValueError
        host = f"[{proxy.hostname}]" if ":" in proxy.hostname else proxy.hostname
        configuration.proxy, configuration.no_proxy = f"http://{host}:{proxy.port or 80}", NO_HOST
    except ValueError:
        source = "the kubeconfig's proxy-url" if written else "the proxy variable"
        raise CloneError(f"{source} for {configuration.host} must be a proxy of the form http://HOST:PORT") from None
    if proxy.username:
        login = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        configuration.proxy_headers = make_headers(proxy_basic_auth=login)


def _from_variables(server: str) -> str | None:
    parts = urlsplit(server)
    if _is_loopback(parts.hostname or "") or should_bypass_proxies(server, _variable("no_proxy") or ""):
        return None
    return _variable(f"{parts.scheme}_proxy")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _variable(name: str) -> str | None:
    return next((given[key] for given in (lent, os.environ) for key in (name.upper(), name) if given.get(key)), None)
