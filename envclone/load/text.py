"""Reading a user's text file."""

import codecs
import stat
from pathlib import Path

from envclone.model.errors import InputError, Location, Problem

MEGABYTE = 1024 * 1024


def read_text(path: Path, shown_as: str, most_megabytes: int) -> str:
    """Read UTF-8, or UTF-16 as Windows saves it. Lines end in LF or CRLF, also if the file has only CR."""

    def refusal(message: str, line: int = 0) -> InputError:
        return InputError(Problem("unreadable", message, Location(shown_as, line)))

    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise refusal("is not a file")
        if status.st_size > most_megabytes * MEGABYTE:
            raise refusal(f"is larger than the limit of {most_megabytes} MB")
        raw = path.read_bytes()
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}") from None
    try:
        text = raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise refusal("is not UTF-8; save it as UTF-8", raw.count(b"\n", 0, error.start) + 1) from None
    # UTF-32, and UTF-16 with no byte order mark, decode without an error.
    if "\0" in text[:2]:
        raise refusal("is not UTF-8; save it as UTF-8", 1)
    # Beside line feeds, a carriage return may be part of a value.
    return text if "\n" in text else text.replace("\r", "\n")
