"""How HTTP/2 gives itself away in the first bytes of either end."""

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
# After its length, a frame's header says: SETTINGS, no flags, stream 0.
_SETTINGS = b"\x04\x00\x00\x00\x00\x00"
GREETING_SIZE = 9


def is_http2(first_bytes: bytes) -> bool | None:
    """None means that it is too early to tell."""
    if first_bytes.startswith(PREFACE):
        return True
    return None if PREFACE.startswith(first_bytes) else False


def is_greeting(first_bytes: bytes) -> bool:
    """Whether they are a server's SETTINGS, which it may send before it has heard from the caller."""
    return first_bytes[:1] == b"\x00" and first_bytes[3:GREETING_SIZE] == _SETTINGS
