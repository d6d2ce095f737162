"""Doing blocking work, and work that several callers wait for, beside the event loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> T:
    return await asyncio.wrap_future(started(function, *arguments, **options))


def started(function: Callable[P, T], /, *arguments: P.args, **options: P.kwargs) -> Future[T]:
    """A thread for each call. A pool would run dry on streams that last as long as a container, and delay the exit."""
    result: Future[T] = Future()

    def work() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(function(*arguments, **options))
            except BaseException as error:
                result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return result


def shared(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task for any number of callers to await behind a shield. If none does, its failure is not logged."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())
    return task
