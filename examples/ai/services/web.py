"""What the services share: the one switch, a JSON server and a JSON client."""

import contextlib
import os
import sys
from contextvars import ContextVar

from aiohttp import ClientSession, ClientTimeout, web

SESSION: ContextVar[ClientSession] = ContextVar("session")
TRACE: ContextVar[dict[str, str]] = ContextVar("trace")


def is_hardened():
    value = os.environ["HARDENED"]
    if value not in ("0", "1"):
        sys.exit(f"HARDENED is {value!r}; it must be 0 or 1")
    return value == "1"


def trace_headers():
    """Passed on with every call, as tracing libraries do, so that envclone knows which item a call is for."""
    return TRACE.get({})


async def call(service, path, body, timeout=5):
    url = os.environ[f"{service.upper()}_URL"] + path
    limit = ClientTimeout(total=timeout)
    async with SESSION.get().post(url, json=body, headers=trace_headers(), timeout=limit) as reply:
        reply.raise_for_status()
        return await reply.json()


def serve(routes, alongside=contextlib.nullcontext):
    """`routes` maps "METHOD /path" to a coroutine function from JSON to JSON. `alongside` is open while they serve."""

    async def answer(request):
        if request.path == "/health":
            return web.json_response({})
        route = routes.get(f"{request.method} {request.path}")
        if route is None:
            raise web.HTTPNotFound
        TRACE.set({name: request.headers[name] for name in ["traceparent"] if name in request.headers})
        return web.json_response(await route(await request.json() if request.can_read_body else None))

    async def lifetime(_):
        async with ClientSession() as session:
            SESSION.set(session)
            async with alongside():
                yield

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    app.cleanup_ctx.append(lifetime)
    web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), print=None, shutdown_timeout=0.1)
