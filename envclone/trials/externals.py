"""What a trial owes to its third parties: no verdict after a replay's miss, and no recording from a failed run."""

from collections.abc import Iterator

from envclone.clones.external.bypassing import is_connected
from envclone.clones.external.folder import GatewayFolder
from envclone.clones.external.publishing import publish_all
from envclone.clones.live import LiveClone
from envclone.graph.external_plan import Origin
from envclone.graph.externals import plan_external
from envclone.graph.plan import edge_name
from envclone.graph.system import Link
from envclone.model.references import references_in
from envclone.trials.evidence import Evidence
from envclone.trials.planning import TrialPlan


class ThirdParties:
    def __init__(self, trial: TrialPlan, clone: LiveClone) -> None:
        system = trial.constellation
        self._trial, self._system, self._clone = trial, system, clone
        self._plans = {name: plan for name, c in system.contracts.items() if (plan := plan_external(c, system))}
        self._folders = {name: GatewayFolder.of(clone.folder, name) for name in self._plans}

    def settle(self, evidence: Evidence, *, keeps_recordings: bool) -> None:
        if not self._plans:
            return
        # It comes first, since it is also why a baseline or a step failed.
        if flaw := next(self._flaws(), None):
            evidence.invalid = flaw
            evidence.warnings = [warning for warning in evidence.warnings if warning != flaw]
        self._note_unused_proxies(evidence)
        if keeps_recordings:
            failure = (
                "the trial was invalid" if evidence.invalid else "the trial was aborted" if evidence.aborted else None
            )
            failure = failure or ("its command failed" if evidence.values.get("exit") else None)
            evidence.warnings += map(str, publish_all(self._clone.folder, failure))

    def _flaws(self) -> Iterator[str]:
        for name, folder in self._folders.items():
            try:
                yield from (self._clone.redact(each.message) for each in folder.read_troubles() if each.spoils_trial)
            except (OSError, ValueError, TypeError) as error:
                yield f"it is not known whether {name} answered every request: {error}"
        gateways = set(map(edge_name, self._plans))
        for name, crash in self._clone.crashes():
            if name in gateways:
                yield f"during the trial, the gateway to {crash.message}"
        for link, origin in self._proxied():
            if is_connected(self._clone.folder.clone_id, link.consumer, origin):
                yield (
                    f"{link.consumer} is connected straight to {origin.host}, past every fault and any replay: "
                    "its client ignores HTTPS_PROXY. Make it use that, or run it in a container"
                )

    def _proxied(self) -> Iterator[tuple[Link, Origin]]:
        """Nothing but its own good will leads a process to an intercepted host through the hub."""
        system = self._system
        for link in system.links:
            plan, runs = self._plans.get(link.producer), system.contracts[link.consumer].run
            if plan and plan.intercept and runs and not system.in_container(link.consumer) and system.protocol(link):
                yield link, plan.origin

    def _note_unused_proxies(self, evidence: Evidence) -> None:
        calls = self._clone.calls()
        tested = [*(fault.edges for fault in self._trial.faults), *self._trial.edges.values()]
        for link, origin in self._proxied():
            edge = edge_name(link.consumer), f"{edge_name(link.producer)}.{link.product}"
            if calls.get(edge):
                continue
            doubt = (
                f"{link.consumer} never called {link.producer} through the hub. If its client ignores HTTPS_PROXY, "
                f"it went straight to {origin.host}, past every fault and any replay"
            )
            evidence.warnings.append(doubt)
            if any(edge in edges for edges in tested) and not self._is_given_address(link):
                evidence.doubts.append(f"it is not known what crossed {link.consumer} -> {link.producer}")

    def _is_given_address(self, link: Link) -> bool:
        texts = (text for _, text in self._system.contracts[link.consumer].texts())
        return bool(link.env) or any(name.startswith(f"{link.callee}.") for t in texts for name in references_in(t))
