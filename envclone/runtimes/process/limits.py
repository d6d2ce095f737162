"""The limit on open files, whose usual default is too low for a proxy or a load generator."""

import resource
from contextlib import suppress

# macOS refuses more than the second of these, whatever its hard limit says.
WANTED = (65536, 10240)


def raise_open_file_limit() -> int:
    """Returns the limit now in force."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY:
        return WANTED[0]
    for wanted in WANTED:
        limit = max(soft, wanted if hard == resource.RLIM_INFINITY else min(wanted, hard))
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
            return limit
    return soft
