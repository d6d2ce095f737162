"""The status of an injected error, as users write it."""

import re
from typing import Annotated

from envclone.faults.statuses import HTTP_BY_GRPC
from envclone.model.fields import as_text, describe, parsed_by
from envclone.model.suggest import suggest

GRPC_ERRORS = tuple(name for name in HTTP_BY_GRPC if name != "OK")


def _as_error_status(value: object) -> int | str:
    text = as_text(value)
    if re.fullmatch("[45][0-9][0-9]", text):
        return int(text)
    if text.upper() in GRPC_ERRORS:
        return text.upper()
    names = list(HTTP_BY_GRPC)
    if re.fullmatch("[0-9]{1,2}", text) and 0 < int(text) < len(names):
        advice = f"for gRPC's code {text}, write {names[int(text)]}"
    else:
        advice = suggest(text.upper(), GRPC_ERRORS)
    raise ValueError(f"expected a whole number from 400 to 599 or a gRPC error, got {describe(value)}; {advice}")


SCHEMA = {"anyOf": [{"type": "integer", "minimum": 400, "maximum": 599}, {"enum": list(GRPC_ERRORS)}]}
ErrorStatus = Annotated[int | str, *parsed_by(_as_error_status, SCHEMA)]
