"""Delivering a notice, by command or by webhook."""

import asyncio
import html
import json
import os
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from envclone.api.safeguards.commands import command_failure, unset_variable, variable
from envclone.model.references import expand
from envclone.model.safeguards import Notify
from envclone.model.units import show_duration


def delivery_failure(notify: Notify, notice: Mapping[str, Any], project: Path) -> str | None:
    """It never quotes the URL or the reply, since a webhook's address is its password."""
    if notify.command:
        failure = command_failure(notify.command, project, notify.timeout, _as_line(notice))
        return failure and f"its command {failure}"
    # In Slack's markup, < opens a mention or a link.
    url, body = notify.url or "", _as_line({**notice, "text": html.escape(notice["text"], quote=False)})
    failure = unset_variable(url) or _post_in_thread(expand(url, variable).strip(), body, notify.timeout)
    return failure and f"its url {failure}"


def _as_line(notice: Mapping[str, Any]) -> bytes:
    return json.dumps(notice).encode() + b"\n"


def _post_in_thread(url: str, body: bytes, seconds: float) -> str | None:
    """The caller may have an event loop of its own, and looking up a name cannot be interrupted."""
    outcome: Future[str | None] = Future()

    def post() -> None:
        try:
            outcome.set_result(asyncio.run(_post(url, body, seconds)))
        except Exception as error:
            outcome.set_exception(error)

    import aiohttp

    threading.Thread(target=post, daemon=True).start()
    try:
        return outcome.result(seconds)
    except TimeoutError:
        return f"had not answered after {show_duration(seconds)}"
    except aiohttp.ClientSSLError:
        return "does not speak TLS with a certificate that this machine trusts"
    except aiohttp.ClientConnectorDNSError:
        return "names a host that cannot be found"
    except (ValueError, aiohttp.NonHttpUrlClientError):
        return "is not a valid http:// or https:// address"
    except OSError as error:
        return f"cannot be reached: {os.strerror(error.errno) if error.errno else type(error).__name__}"
    except Exception as error:
        return f"gave no valid answer ({type(error).__name__})"


async def _post(url: str, body: bytes, seconds: float) -> str | None:
    import aiohttp

    headers = {"Content-Type": "application/json"}
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(seconds), trust_env=True) as session,
        # A redirect would turn the POST into a GET, which a login page answers with 200.
        session.post(url, data=body, headers=headers, allow_redirects=False) as reply,
    ):
        return None if 200 <= reply.status < 300 else f"answered with status {reply.status}"
