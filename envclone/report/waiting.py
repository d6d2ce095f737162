"""A word on standard error while something that is usually quick takes long."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import click

FIRST_SECONDS, LATER_SECONDS = 4.0, 30.0


@contextmanager
def telling_of_wait(text: str) -> Iterator[None]:
    done, began = threading.Event(), time.monotonic()

    def tell() -> None:
        pause = FIRST_SECONDS
        while not done.wait(pause):
            pause = LATER_SECONDS
            with suppress(OSError):
                click.echo(f"after {time.monotonic() - began:.0f}s: {text}", err=True)

    thread = threading.Thread(target=tell, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
