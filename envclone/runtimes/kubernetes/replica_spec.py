"""A replica as the cluster is asked for it. No I/O."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from envclone.model.container import HOST_GATEWAY, Container
from envclone.runtimes.containers.image import Image, whole_command
from envclone.runtimes.kubernetes import specs
from envclone.runtimes.kubernetes.cluster import Json
from envclone.runtimes.kubernetes.needs import limits_of, requests_of
from envclone.runtimes.kubernetes.storage import Mounted
from envclone.runtimes.protocol import StartError

HOST_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
SAME_KEYS = {"working_dir": "workingDir", "tty": "tty", "stdin_open": "stdin"}
SAME_SECURITY_KEYS = {"privileged": "privileged", "read_only": "readOnlyRootFilesystem"}


@dataclass(frozen=True)
class Settings:
    """A container's variables and command. Whatever may be secret is in `data`, and only named in the rest."""

    data: Mapping[str, bytes]
    variables: Sequence[str]
    words: Json

    @classmethod
    def of(cls, container: Container, image: Image, secrets: Sequence[str]) -> "Settings":
        values = {name: value for name, value in container.environment.items() if value is not None}

        def written(word: str) -> str:
            if not any(secret in word for secret in secrets if secret):
                return specs.literal([word])[0]
            values[name := f"ENVCLONE_WORD_{len(values)}"] = word
            return f"$({name})"

        words = {key: list(map(written, given)) for key, given in _command_of(container, image).items() if given}
        return cls({str(n): os.fsencode(value) for n, value in enumerate(values.values())}, list(values), words)


def _command_of(container: Container, image: Image) -> dict[str, Sequence[str]]:
    if container.launcher:
        if not (whole := whole_command(container, image)):
            raise StartError("needs a `command`, since its image is only known to the cluster")
        return {"command": container.launcher, "args": whole}
    if container.entrypoint is not None:
        return {"command": whole_command(container, image)}
    return {"args": container.command or ()}


@dataclass(frozen=True)
class Placing:
    number: int
    name_server: str
    hostname: str | None
    user: tuple[int, int | None] | None
    mounted: Mounted


def replica_spec(container: Container, image: Image, settings: Settings, secret: str, placing: Placing) -> Json:
    """`secret` is the name of the Secret that holds the settings' data."""
    options, mounted = container.options, placing.mounted
    variables = [
        {"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": str(number)}}}
        for number, name in enumerate(settings.variables)
    ]
    main = {
        **specs.of_image(image, is_always_pulled=container.pull_policy == "always" and not container.build),
        **settings.words,
        **{theirs: options[ours] for ours, theirs in SAME_KEYS.items() if ours in options},
        "env": [{"name": "ENVCLONE_REPLICA", "value": str(placing.number)}, *variables],
        "resources": {
            "requests": specs.amounts(*requests_of(container)),
            "limits": specs.amounts(*limits_of(container)),
        },
        "securityContext": _security(container, placing.user),
        "volumeMounts": mounted.mounts,
    }
    hostname = (placing.hostname or "").lower().partition(".")[0]
    return specs.pod_spec(
        main,
        volumes=mounted.volumes,
        # Process 1 cannot be stopped or killed from inside its namespace, which is where a fault's helper is.
        shareProcessNamespace=True,
        dnsPolicy="None",
        dnsConfig={"nameservers": [placing.name_server], "options": [{"name": "ndots", "value": "0"}]},
        hostAliases=_aliases(container),
        securityContext={
            "sysctls": [{"name": name, "value": value} for name, value in options.get("sysctls", {}).items()],
            "supplementalGroups": [int(group) for group in options.get("group_add", ()) if group.isdecimal()],
        },
        **({"hostname": hostname} if HOST_NAME.fullmatch(hostname) else {}),
        **(specs.on_node(str(mounted.depot.node)) if mounted.depot else {}),
    )


def _security(container: Container, user: tuple[int, int | None] | None) -> Json:
    options = container.options
    security = {theirs: options[ours] for ours, theirs in SAME_SECURITY_KEYS.items() if ours in options}
    security["capabilities"] = {
        verb: [name.upper().removeprefix("CAP_") for name in options.get(f"cap_{verb}", ())] for verb in ("add", "drop")
    }
    is_barred = any(re.fullmatch("no-new-privileges([:=]true)?", option) for option in options.get("security_opt", ()))
    if is_barred and not options.get("privileged"):  # The API refuses the two together.
        security["allowPrivilegeEscalation"] = False
    return security | ({"runAsUser": user[0], "runAsGroup": user[1]} if user else {})


def _aliases(container: Container) -> list[Json]:
    names = defaultdict(list)
    for name, address in container.extra_hosts:
        if address != HOST_GATEWAY:
            names[address].append(name.lower())
    return [{"ip": address, "hostnames": those} for address, those in names.items()]
