"""What the hub needs to know from a request's headers, and its own reply to them."""

from envclone.faults.edge import Answer, Exchange, Moment
from envclone.faults.item_clock import ItemClock
from envclone.hub.ai.asking import Asking
from envclone.hub.http.answers import with_retry_after
from envclone.hub.http.heads import STATUSES_WITHOUT_BODY
from envclone.hub.http2 import grpc
from envclone.hub.http2.frames import Data, Head, Piece


class Request:
    def __init__(self, head: Head) -> None:
        headers = dict(head.headers)
        self.method = headers.get(b":method", b"").decode("latin-1")
        self.path, _, self.query = headers.get(b":path", b"").decode("latin-1").partition("?")
        self.is_grpc = grpc.is_grpc(headers.get(b"content-type", b""))
        self.asking = Asking(self.method, self.path, self.query, headers, None)
        self._traceparent = headers.get(b"traceparent")

    def exchange(self, edges: tuple[tuple[str, str], ...], items: ItemClock) -> Exchange:
        operation = self.path.removeprefix("/") if self.is_grpc else None
        api, item = self.asking.model_api, items.note(self._traceparent)
        return Exchange(edges, Moment.SENDING, True, self.method, self.path, operation, api, item=item)

    def reply_for(self, answer: Answer) -> list[Piece]:
        """Raises ValueError if its protocol cannot say that."""
        if self.is_grpc:
            return grpc.reply_for(answer)
        status, content = self.asking.answer(answer)
        content = with_retry_after(content, answer.retry_after)
        body = b"" if status in STATUSES_WITHOUT_BODY else content.body
        fields = {":status": str(status), **content.headers, "content-length": str(len(body))}
        headers = [(name.lower().encode(), value.encode()) for name, value in fields.items()]
        return [Head(headers), Data(body, is_last=True)] if body and self.method != "HEAD" else [Head(headers, True)]
