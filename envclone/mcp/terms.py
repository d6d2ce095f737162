"""What is settled when the server starts, and no call can change."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from envclone.api.consent import Consent
from envclone.api.safeguards.governing import current_settings
from envclone.clones.owner import current_user, own_clones_as
from envclone.load.chosen_cluster import fix_cluster
from envclone.load.fixed_policy import fix_policy, stricter
from envclone.model.colours import RED
from envclone.model.kubernetes import KubernetesSettings
from envclone.model.safeguards import Limits
from envclone.model.settings import Policy

DEFAULT_CLONES = 8


@dataclass(frozen=True)
class Terms:
    root: Path
    owner: str
    policy: Policy
    answers: Mapping[str, str]
    """To the questions of policy.preflight, from the person who set the server up."""
    quota_source: str
    """Where the policy's limit on clones came from."""
    cluster: KubernetesSettings

    @classmethod
    def settle(cls, root: Path, most_clones: int | None, answers: Mapping[str, str]) -> "Terms":
        written = (settings := current_settings(root)).policy
        Consent(answers=answers).check_against(written)
        limit, source = written.limits.clones, "this server's --max-clones"
        if most_clones is None and limit is None:
            most_clones, source = DEFAULT_CLONES, "this server's default, which --max-clones changes"
        elif limit is not None and (most_clones is None or limit <= most_clones):
            source = "policy.limits.clones, as it was when this server started"
        for_agents = written.model_copy(update={"approve": (RED,), "limits": Limits(clones=most_clones)})
        owner = f"{current_user()}/mcp-{os.urandom(4).hex()}"
        return cls(root, owner, stricter(for_agents, written), answers, source, settings.kubernetes)

    def bind_process(self) -> None:
        own_clones_as(self.owner)
        fix_policy(self.policy)
        fix_cluster(self.cluster)

    def consent(self, code: str | None) -> Consent:
        return replace(Consent.of(code, self.answers), via="mcp")
