"""The user's login to a registry."""

import os
import shutil
from typing import Any

from docker.auth import AuthConfig, encode_header, resolve_index_name, resolve_repository_name
from docker.errors import DockerException

from envclone.runtimes.docker.endpoint import user_config


class Login:
    """What cannot be read is left out, since most images need no login. `flaw` then says so."""

    def __init__(self, repository: str) -> None:
        self.registry: str = resolve_repository_name(repository)[0]
        self.flaw: str | None = None
        config = user_config(os.environ)
        found = self._from_helper(config) or self._from_file(config)
        self.headers = {"X-Registry-Auth": encode_header(found).decode()} if found else {}

    def _from_helper(self, config: dict[str, Any]) -> Any:
        helpers = AuthConfig({key: config[key] for key in ("credsStore", "credHelpers") if config.get(key)})
        if not (name := helpers.get_credential_store(self.registry)):
            return None
        program = f"docker-credential-{name}"
        if not shutil.which(program):
            self.flaw = f"{program}, which Docker's config.json names, is not installed"
            return None
        try:
            return helpers.resolve_authconfig(self.registry)
        except (DockerException, ValueError, KeyError, TypeError):
            self.flaw = f"{program} failed"
            return None

    def _from_file(self, config: dict[str, Any]) -> Any:
        for address, entry in (config.get("auths") or {}).items():
            if resolve_index_name(address) == self.registry and entry:
                try:
                    filled = {key: value for key, value in entry.items() if value}
                    return AuthConfig.parse_auth({address: filled})[address]
                except (ValueError, AttributeError):
                    self.flaw = f"the login to {self.registry} in Docker's config.json is damaged"
        return None
