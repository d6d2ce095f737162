"""Whether the policy lets a clone share the cloud that it names."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from envclone.graph.system import System
from envclone.model.errors import Problem


def forbidden_cloud(system: System) -> Iterator[Problem]:
    settings, cloud = system.definition.settings, system.cloud
    if cloud and cloud.kind == "shared":
        url = urlsplit(cloud.which)
        names = ((url.hostname or "").rstrip("."), url.netloc)
        if pattern := next((p for p in settings.policy.never for name in names if fnmatchcase(name, p.lower())), None):
            rule = f"policy.never forbids {pattern!r} ({settings.origin.at('policy', 'never')})"
            yield Problem("forbidden-host", f"the cloud is at {url.netloc}, and {rule}", cloud.location)
