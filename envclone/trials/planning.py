"""An experiment checked against the project: what to clone, what to break, and what may keep it from a verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from envclone.graph.colours import joint_colour
from envclone.graph.containers import published_as
from envclone.graph.edge_profiles import Profile, chosen_profile
from envclone.graph.plan import Edge, FaultPlan, Plan
from envclone.graph.system import System
from envclone.graph.targets import edges_of, plan_fault
from envclone.load.items import read_items
from envclone.load.joining import numbered_port
from envclone.load.project import missing_path
from envclone.model.colours import rank, worst
from envclone.model.errors import InputError, Location, Problem
from envclone.model.expectation import EDGE_MEASURES, MEASURES, REQUEST_MEASURES, VIOLATIONS
from envclone.model.experiment import Experiment
from envclone.model.observe_measures import AI_MEASURES
from envclone.model.observe_sources import EdgeSource, PollSource
from envclone.model.origin import KeyPath
from envclone.model.references import unset_variable
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest
from envclone.model.workload import Step
from envclone.trials.ai_verdicts.sources import readable_edges
from envclone.trials.items import PackedItems
from envclone.trials.parts import commands_in, sources_in, steps_in
from envclone.trials.reference_check import ReferenceCheck


@dataclass(frozen=True)
class Change:
    """The candidate that a trial is of."""

    name: str
    clone: Plan
    stated: "TrialPlan"
    """The experiment on the system as it is, which is what the policy and its codes speak of."""


@dataclass
class TrialPlan:
    experiment: Experiment
    constellation: System
    faults: list[FaultPlan] = field(default_factory=list)
    edges: dict[str, frozenset[Edge]] = field(default_factory=dict)
    """The edges behind each `calls` or `amplification` measure."""
    products: dict[str | None, str] = field(default_factory=dict)
    """Each target as it was written, with the product that it means. None is the workload's."""
    items: PackedItems = field(default_factory=PackedItems)
    variables: dict[str, Location] = field(default_factory=dict)
    """The caller's variables that it refers to."""
    left_out: list[str] = field(default_factory=list)
    """Compose services that are not in the clone, though no `root` says so."""
    has_host_commands: bool = False
    """Whether some command or probe runs in the project's folder."""
    profile: Profile | None = None
    approver: str | None = None
    """Whose one-time code let it start."""
    fork_of: str | None = None
    """The clone whose state it starts from."""
    change: Change | None = None
    sources: dict[str, frozenset[Edge]] = field(default_factory=dict)
    """The edges behind each target that `observe` reads."""
    polled: dict[str, str] = field(default_factory=dict)
    """Each product that `observe` polls, as it was written, with the one that it means."""
    fitness: str | None = None
    """The measure by which a comparison ranks its trials."""
    is_of_search: bool = False
    """Its faults are `explore`'s, to which a service that nothing calls is one that can safely break."""

    @property
    def wanted(self) -> tuple[str, ...]:
        """The measures of AI systems that its trial works out."""
        ranking = [self.fitness] if self.fitness and self.fitness in AI_MEASURES else []
        return tuple(dict.fromkeys((*self.experiment.ai_measures, *ranking)))

    @property
    def fault_colour(self) -> str | None:
        return joint_colour(self.faults, self.constellation)

    @property
    def severity(self) -> str | None:
        return worst((self.fault_colour, self.experiment.severity))

    @property
    def count(self) -> int:
        return self.experiment.workload.planned_count(len(self.items))


class TrialPlanner:
    def __init__(self, experiment: Experiment, system: System, *, damaged: bool) -> None:
        """Of a `damaged` experiment, parts are missing, so only the names in what is left are checked."""
        self.problems: list[Problem] = []
        self._experiment, self._system, self._damaged = experiment, system, damaged
        self._workload, self._at = experiment.workload, experiment.origin.at
        self._plan = TrialPlan(experiment, system)

    def plan(self) -> TrialPlan:
        self._find_products()
        if self._choose_constellation():
            choice = self._experiment.edge_profile
            self._plan.profile = chosen_profile(self._system, self.problems, choice, self._at("edge_profile"))
            self._plan_faults()
            self._check_severity()
            self._check_measures()
            self._find_sources()
            self._check_commands()
            if not self._damaged and self._load_items():
                self._check_references()
        return self._plan

    def _find_sources(self) -> None:
        for keys, source in sources_in(self._experiment):
            if isinstance(source, EdgeSource):
                try:
                    self._plan.sources[str(source.target)] = readable_edges(source.target, self._plan.constellation)
                except ValueError as error:
                    self._report("invalid-target", f"{error}{self._root_hint(str(error))}", *keys)

    def _find_products(self) -> None:
        written: dict[str | None, tuple[str | None, KeyPath]] = {None: (self._workload.target, ("workload", "target"))}
        for keys, step in steps_in(self._experiment):
            if isinstance(step, Step) and step.target:
                written[step.target] = (step.target, (*keys, "target"))
            elif isinstance(step, Step) and not self._workload.target:
                self._report("missing-key", "this request needs a `target`, since the workload has none", *keys)
        needs_http = {step.target for _, step in steps_in(self._experiment) if isinstance(step, Step)}
        for key, (target, keys) in written.items():
            if target and (product := self._product(target, keys, http=key in needs_http)):
                self._plan.products[key] = product
        for keys, source in sources_in(self._experiment):
            if isinstance(source, PollSource) and (product := self._product(source.product, keys, http=True)):
                self._plan.polled[source.product] = product

    def _product(self, target: str, keys: KeyPath, *, http: bool) -> str | None:
        target = target.replace('"', "").replace("'", "")
        if (port := numbered_port(target)) and (known := self._system.contracts.get(port[0])) and known.compose:
            if inner := published_as(known, port[1]):
                message = f"the target {target!r} names the host's side of `ports`, which a clone does not use"
                self._report("unknown-product", f"{message}; write the container's port: {port[0]}.{inner}", *keys)
                return None
            self._system = self._system.with_port(*port)
        contracts = self._system.contracts
        if not http and target in contracts:
            return f"{target}."
        fitting = [
            f"{name}.{key}"
            for name, contract in contracts.items()
            for key in contract.provides
            if not http or ((contract.run or contract.external) and contract.protocol_of(key) in ("http", "auto"))
            if not (http and contract.provides[key].is_stdio)
            if contract.main_name(key) == key or target == f"{name}.{key}"
        ]
        meant = [product for product in fitting if target in (product, product.rpartition(".")[0])]
        if len(meant) == 1:
            return meant[0]
        what = "a port with `protocol: http` of a service that runs" if http else "a product"
        if target in contracts and contracts[target].compose:
            what = f"one port; write it as in {target}.8000"
        self._report(
            "unknown-product", f"the target {target!r} is not {what}; {suggest(target, meant or fitting)}", *keys
        )
        return None

    def _choose_constellation(self) -> bool:
        roots = {root: self._at("root", index) for index, root in enumerate(self._experiment.root)}
        # A Compose file does not name every edge, so what its target needs cannot be told.
        is_whole = not roots and not all(contract.is_written for contract in self._system.contracts.values())
        if roots or self._workload.target or not self._workload.command:
            products = (*self._plan.products.values(), *self._plan.polled.values())
            targets = (product.rpartition(".")[0] for product in products)
            roots = dict.fromkeys(targets, self._at("workload", "target")) | roots
        problems = [problem for root, at in roots.items() if (problem := self._system.root_problem(root, at))]
        # With a root unknown, the rest is checked against the whole project.
        is_known = not problems and not self.problems
        self.problems += problems
        self._plan.constellation = self._system.constellation(roots if is_known and not is_whole else ())
        if not self._experiment.root:
            absent = self._system.constellation().contracts.keys() - self._plan.constellation.contracts.keys()
            self._plan.left_out = sorted(name for name in absent if self._system.contracts[name].compose)
        return bool(self._plan.constellation.contracts)

    def _plan_faults(self) -> None:
        rate = None if self._workload.command else self._workload.rate
        for index, spec in enumerate(self._experiment.faults):
            try:
                self._plan.faults.append(plan_fault(spec, self._plan.constellation, rate))
            except ValueError as error:
                key = error.key if isinstance(error, InvalidKeyError) else "target"
                self._report("invalid-target", f"{error}{self._root_hint(str(error))}", "faults", index, key)

    def _check_severity(self) -> None:
        written, own = self._experiment.severity, self._plan.fault_colour
        if written and rank(written) < rank(own):
            blamed = (f"{fault.kind} on {fault.target} is" for fault in self._plan.faults if fault.colour == own)
            message = (
                f"severity: {written!r} cannot lower the colour, and {next(blamed, 'its faults together are')} {own}"
            )
            self._report("invalid-value", f"{message}; write {own!r}, or leave it out", "severity")

    def _root_hint(self, message: str) -> str:
        left_out = sorted(self._system.contracts.keys() - self._plan.constellation.contracts.keys())
        name = next((name for name in left_out if f"{name!r}" in message), None)
        return f". Add {name!r} to `root` to have it in the clone" if name else ""

    def _check_measures(self) -> None:
        experiment = self._experiment
        for key, conditions, known in (
            ("expect", experiment.expect, {*MEASURES, *experiment.probes}),
            ("abort_when", experiment.abort_when, {*REQUEST_MEASURES, *EDGE_MEASURES, *AI_MEASURES}),
        ):
            for index, condition in enumerate(conditions):
                if key == "abort_when" and condition.name == VIOLATIONS:
                    message = f"traffic is validated after the workload, so {VIOLATIONS} cannot abort it; use `expect`"
                    self._report("unknown-measure", message, key, index)
                elif condition.name not in known and (experiment.probes or not self._damaged):
                    what = "a measure or a probe" if key == "expect" else "known while the workload runs"
                    message = f"{condition.name!r} is not {what}; {suggest(condition.name, known, whole=True)}"
                    self._report("unknown-measure", message, key, index)
                elif condition.edge:
                    try:
                        self._plan.edges[condition.measure] = edges_of(condition.edge, self._plan.constellation)
                    except ValueError as error:
                        self._report("invalid-target", f"{error}{self._root_hint(str(error))}", key, index)

    def _check_commands(self) -> None:
        running = [name for name, contract in self._plan.constellation.contracts.items() if contract.run]
        for keys, command, service in commands_in(self._experiment):
            self._plan.has_host_commands |= bool(command and not service)
            if service and service not in running:
                message = f"{service!r} is not a service that this clone runs; {suggest(service, running)}"
                self._report("unknown-service", message + self._root_hint(message), *keys, "in")

    def _load_items(self) -> bool:
        if (name := self._workload.items) is None:
            return True
        root = self._system.definition.root
        problems = list(missing_path(root, name, self._at("workload", "items")))
        try:
            self._plan.items = PackedItems(() if problems else read_items(root / name, name))
        except InputError as error:
            problems = list(error.problems)
        self.problems += problems
        return not problems

    def _check_references(self) -> None:
        check = ReferenceCheck(self._experiment, self._plan.constellation, self._plan.items)
        check.run()
        self.problems += check.problems
        self._plan.variables = check.variables

    def _report(self, code: str, message: str, *keys: str | int) -> None:
        self.problems.append(Problem(code, message, self._at(*keys)))


def unset_variables(plan: TrialPlan, environment: Mapping[str, str]) -> Iterator[Problem]:
    for name, location in plan.variables.items():
        if name not in environment:
            yield unset_variable(name, location)
