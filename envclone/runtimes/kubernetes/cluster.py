"""Calls to a cluster's API, in plain JSON, patient with a server that is busy or briefly away. All of it blocks."""

import json
import logging
import random
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlencode

from kubernetes.client.exceptions import ApiException
from kubernetes.stream.ws_client import create_websocket, get_websocket_url
from urllib3.exceptions import HTTPError
from websocket import WebSocket, WebSocketBadStatusException, WebSocketException, setdefaulttimeout

from envclone.model.errors import EnvcloneError
from envclone.runtimes.kubernetes.locator import Locator
from envclone.runtimes.kubernetes.login import log_in

Json = dict[str, Any]
Query = Mapping[str, object] | Sequence[tuple[str, object]]
T = TypeVar("T")

CONNECT_SECONDS, ANSWER_SECONDS = 10.0, 70.0
PATIENCE = 90.0
FIRST_PAUSE, LONGEST_PAUSE = 0.03, 5.0
NO_ANSWER, UNAUTHORIZED, NOT_FOUND, CONFLICT, EXPIRED, TOO_MANY = 0, 401, 404, 409, 410, 429
SERVER_TROUBLE = (NO_ANSWER, 500, 502, 503, 504)
# The controllers of a new namespace catch up within moments, and a renewal's old pods leave our quota.
NOT_YET = re.compile(
    r"status unknown for quota|cannot be fulfilled on resourcequotas"
    r"|serviceaccount .* not found|exceeded quota: envclone,"
)
READ_BACK = ("/namespaces", "/pods", "/services", "/cronjobs")
"""Of other things nothing is needed but that they exist, so the role need not let secrets be read."""
LOST = (HTTPError, OSError, ApiException, WebSocketException)


class ApiError(OSError):
    def __init__(self, status: int, words: str, retry_after: float = 0.0) -> None:
        super().__init__(words)
        self.status, self.retry_after = status, retry_after


class Cluster:
    def __init__(self, locator: Locator, private: Path | None = None) -> None:
        """`private` is a folder that will be removed even if this process is killed. Raises EnvcloneError."""
        self.locator = locator
        self._keys = Path(tempfile.mkdtemp(prefix="keys-", dir=private if private and private.is_dir() else None))
        try:
            self._client = log_in(locator, self._keys)
        except BaseException:
            shutil.rmtree(self._keys, ignore_errors=True)
            raise
        self._logging_in, self._logged_in = threading.Lock(), time.monotonic()
        self._has_answered, self._skew = False, 0.0
        logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)
        setdefaulttimeout(ANSWER_SECONDS)

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._keys, ignore_errors=True)

    def its_time(self, ours: float) -> float:
        """Every machine that looks at a clone's end must go by the same clock."""
        return ours + self._skew

    def call(self, method: str, path: str, body: Json | None = None, query: Query = (), kind: str = "json") -> Json:
        """`kind` ends the body's content type. Raises ApiError."""

        def attempt() -> Json:
            answer: Json = json.loads(self._send(method, path, body, query, kind, ANSWER_SECONDS).data)
            return answer

        return self._patiently(attempt)

    def create(self, path: str, body: Json) -> Json:
        """The name must be one that nobody else would use: if it is taken, an earlier try of this call got through."""
        try:
            return self.call("POST", path, body)
        except ApiError as error:
            if error.status != CONFLICT:
                raise
        return self.call("GET", f"{path}/{body['metadata']['name']}") if path.endswith(READ_BACK) else body

    def patch(self, path: str, body: Json, kind: str = "merge-patch+json") -> Json:
        return self.call("PATCH", path, body, kind=kind)

    def delete(self, path: str, options: Json | None = None) -> None:
        try:
            self.call("DELETE", path, options)
        except ApiError as error:
            if error.status != NOT_FOUND:
                raise

    def every(self, path: str, **query: object) -> list[Json]:
        items, more = list[Json](), ""
        while True:
            try:
                page = self.call("GET", path, query={**query, "limit": 500, "continue": more})
            except ApiError as error:
                if error.status != EXPIRED:
                    raise
                # The rest of that list is no longer kept. Without a limit, a new one comes whole.
                items, page = [], self.call("GET", path, query=query)
            items += page["items"] or []
            if not (more := page["metadata"].get("continue", "")):
                return items

    def follow(self, path: str, query: Query, silence: float | None) -> Any:
        """An answer that is read as it comes. Reading may raise any of LOST."""
        return self._patiently(lambda: self._send("GET", path, None, query, "json", silence))

    def socket(self, path: str, query: Query, protocols: str) -> WebSocket:
        """It is tried again only after a 429, since any other try may have run a command."""

        def attempt() -> WebSocket:
            url, headers = self._addressed("GET", path, query)
            headers = {name.lower(): value for name, value in headers.items()} | {"sec-websocket-protocol": protocols}
            try:
                opened: WebSocket = create_websocket(self._client.configuration, get_websocket_url(url), headers)
            except WebSocketBadStatusException as error:
                raise self._refusal(error.status_code, error.resp_body or b"", error.resp_headers or {}) from None
            return opened

        return self._patiently(attempt, troubles=())

    def _addressed(self, method: str, path: str, query: Query) -> tuple[str, dict[str, str]]:
        _, url, headers, *_ = self._client.param_serialize(method, path, auth_settings=["BearerToken"])
        trimmed = {name: value.strip() for name, value in headers.items()}  # A token's file may end in a newline.
        return url + (f"?{urlencode(query)}" if query else ""), trimmed

    def _send(self, method: str, path: str, body: Json | None, query: Query, kind: str, silence: float | None) -> Any:
        url, headers = self._addressed(method, path, query)
        headers |= {"Content-Type": f"application/{kind}", "Accept": "application/json, */*"}
        limits: Any = (CONNECT_SECONDS, silence)
        response = self._client.call_api(method, url, headers, body, _request_timeout=limits).response
        self._has_answered = True
        if date := response.headers.get("Date"):
            skew = parsedate_to_datetime(date).timestamp() + 0.5 - time.time()
            self._skew = skew if abs(skew) > 2 else 0.0  # The header has whole seconds.
        if response.status >= 300:
            raise self._refusal(response.status, response.data, response.headers)
        return response

    def _patiently(self, attempt: Callable[[], T], troubles: Sequence[int] = SERVER_TROUBLE) -> T:
        began, has_logged_in_again = time.monotonic(), False
        deadline = began + PATIENCE
        for tries in count():
            try:
                return attempt()
            except ApiError as refusal:
                error = refusal
            except (*LOST, ValueError) as loss:
                error = ApiError(NO_ANSWER, self._unreachable(loss))
            if error.status == UNAUTHORIZED and not has_logged_in_again:
                has_logged_in_again = True
                self._log_in_again(began)
                continue
            # One that has never answered is more likely wrong than busy.
            is_trouble = error.status in troubles and (self._has_answered or tries < 1)
            is_passing = is_trouble or error.status == TOO_MANY or NOT_YET.search(str(error))
            pause = max(error.retry_after, min(FIRST_PAUSE * 1.5**tries, LONGEST_PAUSE)) * random.uniform(1, 1.3)
            if not is_passing or time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        raise error

    def _log_in_again(self, since: float) -> None:
        """A token may end before a clone does, and not say when."""
        with self._logging_in, suppress(EnvcloneError):
            if self._logged_in < since:
                self._client, self._logged_in = log_in(self.locator, self._keys), time.monotonic()

    def _refusal(self, status: int, body: bytes, headers: Mapping[str, str]) -> ApiError:
        try:
            words = str(json.loads(body)["message"])
        except (ValueError, LookupError, TypeError):
            words = " ".join(body.decode(errors="replace").split())[:300] or f"status {status}"
        if status == UNAUTHORIZED:
            words = f"the cluster of the context {self.locator.context!r} does not accept your login"
        elif status == 403 and "cannot" in words:
            words += "; envclone's manual has the role that it needs, in docs/kubernetes-role.yaml"
        wait = next((value for name, value in headers.items() if name.lower() == "retry-after"), "")
        return ApiError(status, words, min(float(wait), 30) if wait.isdigit() else 0)

    def _unreachable(self, error: BaseException) -> str:
        while inner := error.__cause__ or next((a for a in error.args if isinstance(a, BaseException)), None):
            error = inner
        why = " ".join(str(getattr(error, "strerror", None) or getattr(error, "reason", None) or error).split())
        context, host = self.locator.context, self._client.configuration.host
        return f"cannot reach the cluster of the context {context!r} at {host} ({why}); see whether kubectl can"
