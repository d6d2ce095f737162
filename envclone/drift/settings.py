"""A service's settings against production's. A value is shown only if it cannot well be a secret."""

import re

from envclone.clones.redaction import SECRET_NAME
from envclone.drift.production import Service
from envclone.drift.tally import Tally
from envclone.graph.planning import wired_environment
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.model.references import references_in

ALSO_SECRET = re.compile(
    "(^|[_.-])(PW|PIN|PSK|SK|OTP|SEED|CODE|CREDS?)($|[_.-])"
    "|SALT|PEPPER|CERT|PRIVATE|COOKIE|LICEN[CS]E|JWT|SIGN|HMAC|PHRASE|BEARER|PSWD",
    re.I,
)
ADDRESS_NAME = re.compile(
    "(HOST|HOSTNAME|ADDR|ADDRESS|ENDPOINT|URL|URI|DSN|SERVER|BROKER|DOMAIN|ORIGIN|(^|_)ARN)(E?S)?$", re.I
)
PORT_NAME = re.compile("(^|_)PORTS?$", re.I)
SWITCH = ("true", "false", "yes", "no", "on", "off")
ADDRESS = re.compile(r"[a-z][\w+.-]*://\S+|arn:\S+|([a-z][\w.-]*|[0-9]+(\.[0-9]+){3}):[0-9]{2,5}(,\S+)?", re.I)
HARMLESS = re.compile(r"-?[0-9.]{1,7}[a-zA-Z%]{0,3}|[a-z]{1,12}|[A-Z]{1,12}|[A-Z][a-z]{1,11}|[a-z]{2}(-[a-z]+)+-[0-9]")


def compare_settings(name: str, contract: Contract, system: System, theirs: Service, tally: Tally) -> None:
    ours = _own_settings(contract, system)
    # Every service is given a PORT, whether or not it reads it.
    is_port_stated = "PORT" in (contract.run.env if contract.run else ())
    if not is_port_stated and "PORT" not in (contract.compose.environment if contract.compose else ()):
        ours.pop("PORT", None)
        ours |= {"PORT": None} if "PORT" in theirs.settings and contract.ports else {}
    if why := theirs.unknown.get("settings"):
        tally.skip("setting", name, f"there may be more: {why}")
    for key in sorted(ours.keys() | theirs.settings.keys()):
        subject, own, real = f"{name}.{key}", ours.get(key), theirs.settings.get(key)
        if key not in ours:
            tally.differ("setting", subject, None, _shown(key, real) or "set")
        elif key not in theirs.settings and why:
            tally.skip("setting", subject, f"it may be among those that are unknown: {why}")
        elif key not in theirs.settings:
            tally.differ("setting", subject, _shown(key, own) or "set", None)
        elif own == real and own is not None and not _is_secret(key, own):
            tally.agree("setting")
        elif own is None or real is None or _is_secret(key, own, real) or _are_addresses(key, own, real):
            tally.skip("setting", subject, "set on both sides, but an address, a secret or decided at run time")
        else:
            tally.differ("setting", subject, _shown(key, own) or "one value", _shown(key, real) or "another value")


def _own_settings(contract: Contract, system: System) -> dict[str, str | None]:
    wired = wired_environment(contract, system)
    own = {key: None if any(references_in(value)) else value for key, value in wired.items()}
    return {**(contract.compose.environment if contract.compose else {}), **own}


def _is_secret(key: str, *values: str) -> bool:
    """AUTH_ENABLED=true is none, and is the very kind of setting that drifts."""
    is_switch = all(value.lower() in SWITCH for value in values)
    return not is_switch and bool(SECRET_NAME.search(key) or ALSO_SECRET.search(key))


def _are_addresses(key: str, own: str, real: str) -> bool:
    if {own.lower(), real.lower()} & {*SWITCH, ""}:
        return False
    is_count = own.isdecimal() and real.isdecimal()
    is_named_so = PORT_NAME.search(key) or (ADDRESS_NAME.search(key) and not is_count)
    return bool(is_named_so or (ADDRESS.fullmatch(own) and ADDRESS.fullmatch(real)))


def _shown(key: str, value: str | None) -> str | None:
    if value is None or _is_secret(key, value):
        return None
    return "empty" if not value else value if HARMLESS.fullmatch(value) else None
