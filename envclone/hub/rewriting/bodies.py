"""Rewriting a body that has no chunks: all at once, or event by event."""

from collections.abc import Mapping
from functools import partial

from envclone.faults.edge import Rewrite
from envclone.hub.ai.merging import merge_model, merged, read_events
from envclone.hub.ai.streaming import streamed
from envclone.hub.rewriting.document import is_same
from envclone.hub.rewriting.editor import Editor, Edits
from envclone.hub.rewriting.events import SERVER_SENT_EVENTS, STREAMS, Events, media_type
from envclone.hub.rewriting.wrapping import MOST_BODY_BYTES, Decoder, UnreadableError, coding_of

PLAIN_TEXT = ("text/plain", "text/html")
# While it edits the events that came in one piece, the hub does nothing else.
MOST_LINES_AT_ONCE = 1 << 16


def media_of(headers: Mapping[bytes, bytes]) -> str:
    return media_type(headers.get(b"content-type", b""))


def may_hide_fields(headers: Mapping[bytes, bytes], status: int) -> bool:
    """Whether a body that is not JSON might say the same in another format."""
    return status < 300 and media_of(headers) not in PLAIN_TEXT


def edit_body(editor: Editor, headers: Mapping[bytes, bytes], body: bytes, status: int = 200) -> bytes | None:
    """The new body, uncompressed, or None if nothing changed."""
    try:
        plain = Decoder(coding_of(headers)).decode(body) if body else body
    except UnreadableError:
        editor.miss()
        return None
    if (media := media_of(headers)) not in STREAMS:
        return editor.edit_text(plain, editor.edits, must_be_json=may_hide_fields(headers, status))
    edited = StreamEditor(editor, media).feed(plain, is_last=True)
    return None if edited == plain else edited


def _is_for_events(rewrite: Rewrite) -> bool:
    return any("delta" in step.selectors for step in rewrite.path.steps)


def _has_too_many_lines(data: bytes) -> bool:
    return max(data.count(b"\n"), data.count(b"\r")) > MOST_LINES_AT_ONCE


class StreamEditor:
    """A model's events are collected, since a path is written for the reply that they amount to."""

    def __init__(self, editor: Editor, media: str, *, is_under_way: bool = False) -> None:
        self._editor, self._media, self._events = editor, media, Events(media)
        self._is_model = editor.is_for_model
        self._collected = bytearray() if self._is_model and not is_under_way else None
        self._is_in_event = is_under_way  # It may have begun in the middle of one.
        self._has_given_up = False

    def feed(self, data: bytes, *, is_last: bool) -> bytes:
        if not self._has_given_up and _has_too_many_lines(data):
            self._give_up()
        if self._has_given_up:
            return self.release() + data
        edits = self._edits(of_whole=False)
        passed = b"".join(self._edit(event, edits) for event in self._events.feed(data, is_last=is_last))
        if self._collected is not None:
            self._collected += passed
            passed = b""
            if (edits := self._edits(of_whole=True)) and is_last:
                passed, self._collected = self._edit_whole(bytes(self._collected), edits), None
            elif not edits:
                passed, self._collected = bytes(self._collected), None
        if len(self._events.pending) + len(self._collected or b"") > MOST_BODY_BYTES:
            self._give_up()
        return passed + self.release() if self._has_given_up or not self._editor.edits else passed

    @property
    def holds_events(self) -> bool:
        return bool(self._collected)

    def release(self) -> bytes:
        """What it holds, unchanged."""
        held = bytes((self._collected or b"") + self._events.pending)
        self._is_in_event |= bool(self._events.pending)
        self._collected = None
        self._events.pending.clear()
        return held

    def _give_up(self) -> None:
        self._editor.miss()
        self._has_given_up = True

    def _edits(self, *, of_whole: bool) -> Edits:
        return [edit for edit in self._editor.edits if (self._is_model and not _is_for_events(edit[1])) == of_whole]

    def _edit(self, event: bytes, edits: Edits) -> bytes:
        is_doubtful, self._is_in_event = self._is_in_event, False
        data = self._editor.edit_text(self._events.data_of(event), edits, may_be_cut=is_doubtful)
        return event if data is None else self._events.with_data(event, data)

    def _edit_whole(self, body: bytes, edits: Edits) -> bytes:
        events, is_done = read_events(self._media, body)
        whole = merge_model(events, is_done=is_done)
        if whole is None and _has_too_many_lines(body):
            self._editor.miss()
            return body
        if whole is None:  # The request only looked like one to a model.
            return b"".join(self._edit(event, edits) for event in Events(self._media).feed(body, is_last=True))
        if not whole.is_complete:
            if not whole.has_failed:
                self._editor.miss()
            return body
        encode = partial(streamed, whole.form)

        def says_the_same(new: bytes) -> bool:
            return is_same(
                merged(SERVER_SENT_EVENTS, new), merged(SERVER_SENT_EVENTS, encode(merged(self._media, body)))
            )

        return self._editor.edit_value(whole.reply, edits, encode, says_the_same) or body
