"""Which names of headers, parameters and fields mark a credential."""

import re
from functools import lru_cache

# Each is matched against the end of a name, so `max_tokens` and `token_type` stay.
IN_A_FIELD = re.compile(
    r"(password(confirm(ation)?|hash|[0-9])?|passwd|pwd|passphrase|passcode|secrets?|secret(string|value|binary)"
    r"|(?<!page)(?<!next)(?<!continuation)(?<!pagination)token|(access|refresh|auth|api)tokens|credentials?"
    r"|authorization|authentication|auth|cookies?|jwt|bearer|assertion|codeverifier|sessionid|accesskeyid|^pass|^t?otp"
    r"|(api|access|private|secret|subscription|auth|signing|license|master|app|application|encryption|session|client"
    r"|consumer|account|admin|service)keys?)$"
)
# In a JSON document these are as a rule something else.
IN_A_URL = re.compile("^key$|^sig$|signature$|^appid$")
IN_A_HEADER = re.compile("(?<!idempotency)(?<!websocket)key$|signature|^xauth|session$")


def _squashed(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())


@lru_cache(maxsize=4096)
def is_credential_field(name: str) -> bool:
    return bool(IN_A_FIELD.search(_squashed(name)))


def is_credential_parameter(name: str) -> bool:
    return is_credential_field(name) or bool(IN_A_URL.search(_squashed(name)))


def is_credential_header(name: str) -> bool:
    if name.lower().startswith("access-control-"):
        return False
    return is_credential_field(name) or bool(IN_A_HEADER.search(_squashed(name)))
