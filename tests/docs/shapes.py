"""Whether real output has the shape of what a page shows: the same words, with any numbers, times and ids."""

import json
import re
from contextlib import suppress

VARYING = {
    r"\s*(?:\.\.\.|…)\s*|~/\.local/state/envclone": ".*",
    r"\b(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{8,}\b": "[0-9a-f]+",
    r"\b\d[\d.]*(?:us|ms|s|m|h)\b": r"[\d.]+(?:us|ms|s|m|h)",
    r"(?<=:)\d+\b|\b\d+\.\d+\b|\b\d{4,}\b|\b\d+(?=/s\b)": r"[\d.]+",
    r"(?<=was )[1-9]\d*\b|\b[1-9]\d*(?= over )": r"[1-9]\d*",
    r"\s+": r"\s+",
}
"""Other small whole numbers, such as counts and statuses, must be the same, and a measure of 0 must stay 0."""
_PARTS = re.compile("|".join(f"({pattern})" for pattern in VARYING) + "|.")


def _pattern(shown):
    def translate(part):
        return list(VARYING.values())[part.lastindex - 1] if part.lastindex else re.escape(part[0])

    return _PARTS.sub(translate, shown.strip())


def lines_not_in(output, shown):
    """A page may leave lines out, and a label before them such as `error:`. Candidates that tie come in any order."""
    lines = [line.strip() for line in output.splitlines()]
    wanted = (line for line in shown.splitlines() if line.strip())
    return [line for line in wanted if not any(re.search(f"(?:^|: +){_pattern(line)}$", real) for real in lines)]


def has_json(output, shown):
    """Whether some object in the output has all that is shown."""
    for brace in re.finditer("{", output):
        with suppress(ValueError):
            if _fits(json.JSONDecoder().raw_decode(output, brace.start())[0], json.loads(shown)):
                return True
    return False


def _fits(real, shown):
    match real, shown:
        case dict(), dict():
            return all(key in real and _fits(real[key], value) for key, value in shown.items())
        case list(), list():
            return len(real) == len(shown) and all(map(_fits, real, shown))
        case str(), str():
            return re.fullmatch(_pattern(shown), real) is not None
    return real == shown
