"""One call of a tool, as the thread that works on it sees it."""

import threading
from collections import deque

from envclone.model.errors import Problem

LOOK_EVERY = 0.05
KEPT_NEWS = 50


class CancelledError(BaseException):
    """Like KeyboardInterrupt, nothing that handles a failure may take it for one."""


class Call:
    def __init__(self) -> None:
        self._news = deque[tuple[str, str]](maxlen=KEPT_NEWS)
        """Progress that the client has not been sent yet."""
        self.warnings: list[Problem] = []
        self.cancelled = threading.Event()

    def progress(self, subject: str, text: str, done: bool) -> None:
        self._news.append((subject, text))

    def take_news(self) -> list[str]:
        """The latest of each subject."""
        latest = dict(self._news.popleft() for _ in range(len(self._news)))
        return [f"{subject}: {text}" for subject, text in latest.items()]

    def warn(self, warning: Problem) -> None:
        self.warnings.append(warning)

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError
