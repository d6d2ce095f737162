"""One run of `envclone ci`: find the base, check the contracts, choose, try, and remove."""

import os
import signal
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from envclone.api.changes import find_changes
from envclone.api.checking import CheckResult, check_project
from envclone.api.cloning import CloneOptions, Observer, start_clone, try_experiment
from envclone.api.consent import NO_CONSENT, Consent
from envclone.api.envers import plans_at, system_at
from envclone.ci.base import NoBaseError, base_of, given_base
from envclone.ci.checkout import Checkout
from envclone.ci.clones import RunClones
from envclone.ci.findings import review_findings
from envclone.ci.hosts import read_job
from envclone.ci.outcome import Case, InterruptedRunError, NoVerdictError, Outcome
from envclone.ci.pins import fetch_pins
from envclone.ci.requests import Requests, read_requests
from envclone.ci.selection import blind_spots, reasons_to_run
from envclone.graph.system import System
from envclone.load import layout
from envclone.load.commits import find_commit
from envclone.load.directives import Create
from envclone.load.project import load_definition
from envclone.model.errors import EnvcloneError, InputError, Problem
from envclone.policy.ladder import climbing
from envclone.report.checks import CheckReport
from envclone.trials.planning import TrialPlan

Task = tuple[Case, Callable[[Case], None]]


@dataclass(frozen=True)
class Options:
    base: str | None = None
    everything: bool = False
    strict: bool = False
    require_proof: bool = False
    seed: int | None = None
    runtime: str | None = None
    reports: frozenset[Path] = frozenset()
    """The files that this run writes, which are no change of the branch's."""
    fail_on_findings: bool = False
    consent: Consent = NO_CONSENT


def _base_is_unreadable(found: CheckResult) -> bool:
    return any(each.code == "unreadable-earlier" for each in (*found.problems, *found.warnings))


class Run:
    def __init__(self, options: Options, observer: Observer) -> None:
        self._options, self._observer = options, observer
        self._outcome, self._clones = Outcome(Path.cwd()), RunClones()
        self._checkout: Checkout | None = None

    def perform(self) -> Outcome:
        """However it goes, the clones are gone when this returns, and Ctrl-C and SIGTERM are ignored from then on."""
        outcome = self._outcome
        try:
            try:
                outcome.root, outcome.job = layout.find_root(outcome.root), read_job(os.environ)
                self._work()
                review_findings(outcome, enforce=self._options.fail_on_findings)
            finally:
                # A runner that cancels a job sends one signal after another.
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    signal.signal(number, signal.SIG_IGN)
        except KeyboardInterrupt:
            outcome.errors.append(InterruptedRunError("interrupted"))
        except EnvcloneError as error:
            outcome.errors.append(error)
        except Exception as error:
            self._observer.warn(Problem("bug", traceback.format_exc()))
            outcome.errors.append(EnvcloneError(f"this is a bug in envclone: {error!r}"))
        try:
            self._clones.remove_all()
        except EnvcloneError as error:
            outcome.errors.append(error)
        return outcome

    def _work(self) -> None:
        outcome, options = self._outcome, self._options
        self._find_base()
        self._fetch_pins({})
        found = self._check()
        if self._checkout and _base_is_unreadable(found):
            # The base may be pinned to a ref that the branch no longer names.
            self._checkout.fetch_everything()
            found = self._check()
        if found.ok and _base_is_unreadable(found) and not options.everything:
            message = "the base's contracts cannot all be read, so a change that breaks its services would pass"
            outcome.errors.append(NoVerdictError(Problem("unreadable-base", f"{message}. Accept this with --all")))
        outcome.check = CheckReport(
            outcome.root,
            found.edges,
            found.problems,
            found.warnings,
            options.require_proof,
            found.against,
            found.blast_radius,
        )
        system = system_at(outcome.root, runtime=options.runtime)
        if outcome.base:
            outcome.changes = find_changes(system, outcome.root, outcome.base.commit, None, options.reports)
        if not found.ok:
            return
        tasks = self._choose(system)
        outcome.cases = [case for case, _ in tasks]
        branch = outcome.job.branch or (self._checkout.branch() if self._checkout else "")
        for case, perform in tasks:
            if case.why:
                self._observer.progress(case.name, case.why, True)
                case.clone = self._clones.new_name(branch)
                try:
                    perform(case)
                except EnvcloneError as error:
                    case.error = error

    def _check(self) -> CheckResult:
        root, base, options = self._outcome.root, self._outcome.base, self._options
        against = base.commit[:12] if base else None
        bases = (base.name, *self._outcome.job.bases) if base else ()
        return check_project(
            root, (), strict=options.strict, require_proof=options.require_proof, against=against, bases=bases
        )

    def _find_base(self) -> None:
        outcome, given = self._outcome, self._options.base
        try:
            try:
                head = find_commit(outcome.root, "HEAD")
            except InputError as error:
                raise error if given else NoBaseError(str(error)) from None
            outcome.head, self._checkout = head.hash, Checkout(head.repository)
            base = outcome.base = given_base(self._checkout, given) if given else base_of(self._checkout, outcome.job)
        except NoBaseError as why:
            message = f"contracts are not checked against a base, and every experiment runs: {why}"
            if self._options.everything:
                outcome.warnings.append(Problem("no-base", message))
            else:
                remedy = "Name one with --base, or accept this with --all"
                outcome.errors.append(NoVerdictError(Problem("no-base", f"{message.rstrip('.')}. {remedy}")))
            return
        which = "HEAD itself" if base.is_head else f"the merge base with {base.name}"
        self._observer.progress("base", f"{base.commit[:12]}, {which}", True)
        if not base.is_complete:
            message = "the checkout is shallow and cannot be deepened, so directives in older commits may be missed"
            outcome.warnings.append(Problem("shallow-checkout", message))
        if base.is_head:
            effect = "only uncommitted changes count" if given else "every experiment runs"
            message = f"HEAD has no commit that {base.name} lacks, so it is its own base and {effect}"
            outcome.warnings.append(Problem("no-commits", message))

    def _fetch_pins(self, replaced: Mapping[str, str]) -> None:
        if self._checkout:
            fetch_pins(self._checkout, load_definition(self._outcome.root)[0].contracts, replaced)

    def _choose(self, system: System) -> list[Task]:
        """Every directive and experiment is read before the first clone is made."""
        outcome, root = self._outcome, self._outcome.root
        base = outcome.base.commit if outcome.base else None
        requests = read_requests(self._checkout, base, root) if self._checkout else Requests()
        outcome.warnings += requests.warnings
        plans = plans_at(system, list(dict.fromkeys((*layout.experiment_files(root), *requests.trials))))
        plans = climbing(plans, system)
        outcome.warnings += blind_spots(system, plans, outcome.changes, root)
        why = reasons_to_run(plans, outcome.changes, root)
        why |= {layout.shown_path(path, root): f"{each.location} asks for it" for path, each in requests.trials.items()}
        files, otherwise = [plan.experiment.origin.file for plan in plans], self._reason_for_everything()
        trials: list[Task] = [
            (Case(file, why.get(file, otherwise)), partial(self._try, system, plan))
            for file, plan in zip(files, plans, strict=True)
        ]
        return [*(self._creation(system, create) for create in requests.clones.values()), *trials]

    def _reason_for_everything(self) -> str | None:
        base = self._outcome.base
        if self._options.everything:
            return "--all"
        if base is None:
            return "there is no base"
        return "there is no branch to compare" if base.is_head and not self._options.base else None

    def _try(self, system: System, plan: TrialPlan, case: Case) -> None:
        options = self._options
        case.result = try_experiment(system, plan, options.seed, self._observer, case.clone, options.consent)

    def _creation(self, system: System, create: Create) -> Task:
        """Nobody could use the clone, so `create` asks only whether it comes up."""
        try:
            if create.with_:
                self._fetch_pins(create.with_)
                system = system_at(self._outcome.root, with_=create.with_, runtime=self._options.runtime)
            system.constellation(create.services)
        except InputError as error:
            raise InputError(*(Problem(each.code, str(each), create.location) for each in error.problems)) from None

        def bring_up(case: Case) -> None:
            clone, _ = start_clone(system, create.services, CloneOptions(name=case.clone), self._observer)
            clone.remove()
            case.came_up = True

        words = ("create", *create.services, *([f"name={create.name}"] if create.name else []))
        return Case(" ".join(words), f"{create.location} asks for it"), bring_up
