"""The SDK's client, with nothing of the user's surroundings in it."""

import re
import socket
import warnings
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path
from typing import Any

import requests
from docker import APIClient
from docker.auth import AuthConfig
from docker.utils.proxy import ProxyConfig
from requests.adapters import HTTPAdapter
from urllib3.exceptions import InsecureRequestWarning

from envclone.runtimes.docker.endpoint import Endpoint
from envclone.runtimes.docker.pending import Creation, noted
from envclone.runtimes.docker.transport import POOL_SIZE, SocketAdapter

PATIENCE_SECONDS = 120
_CREATE = re.compile(r"/(containers|networks|volumes)/create$")


class Client(APIClient):
    def __init__(self, endpoint: Endpoint, dial: Callable[[], socket.socket] | None, pending: Path | None) -> None:
        # The SDK's constructor reads config.json. It would give that file's proxies to every container, and it fails
        # on logins that the docker command accepts.
        requests.Session.__init__(self)
        self.trust_env = False
        self.timeout = PATIENCE_SECONDS
        self.credstore_env = None
        self._general_configs: dict[str, Any] = {}
        self._proxy_configs = ProxyConfig()
        self._auth_configs = AuthConfig({"auths": {"none.invalid": {}}})  # Were it empty, the file would be read.
        self._version = ""
        self._pending = pending
        self._custom_adapter = SocketAdapter(dial) if dial else HTTPAdapter(pool_maxsize=POOL_SIZE)
        if dial:
            self.base_url = "http+docker://localhost"
        else:
            self.base_url = endpoint.host.replace("tcp", "https" if endpoint.tls else "http", 1)
        self.mount(self.base_url, self._custom_adapter)
        if endpoint.tls:
            self._use_tls(endpoint)

    def _use_tls(self, endpoint: Endpoint) -> None:
        self.verify = endpoint.verify and (endpoint.authority or True)
        if endpoint.certificate and endpoint.key:
            self.cert = (endpoint.certificate, endpoint.key)
        if not endpoint.verify:
            warnings.simplefilter("ignore", InsecureRequestWarning)

    def speak(self, version: str) -> None:
        self._version = version

    def call(self, method: str, path: str, *, version: str = "", **options: Any) -> requests.Response:
        """For what the SDK has no argument for."""
        options.setdefault("timeout", self.timeout)
        prefix = f"/v{version or self._version}" if self._version else ""
        response = self.request(method, f"{self.base_url}{prefix}{path}", **options)
        self._raise_for_status(response)  # type: ignore[attr-defined]
        return response

    def _post_json(self, url: str, data: Any, **options: Any) -> Any:
        post = super()._post_json  # type: ignore[misc]
        if self._pending is None or not (match := _CREATE.search(url)):
            return post(url, data, **options)
        name = (options.get("params") or {}).get("name") or data.get("Name")
        with noted(self._pending, Creation(match[1], name, data.get("Image"))):
            return post(url, data, **options)


def hijack(response: requests.Response) -> tuple[BufferedReader, socket.socket]:
    """The connection under a streamed response. Read from the reader: it may hold what came with the headers."""
    reader = response.raw._fp.fp
    return reader, reader.raw._sock
