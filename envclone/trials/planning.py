"""An experiment checked against the project: what to clone, what to break, and what may keep it from a verdict."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from envclone.graph.plan import Edge, FaultPlan
from envclone.graph.referents import find_referent
from envclone.graph.system import System
from envclone.graph.targets import edges_of, plan_fault
from envclone.load.items import Item, read_items
from envclone.load.joining import numbered_port
from envclone.load.project import missing_path
from envclone.model.errors import InputError, Location, Problem
from envclone.model.expectation import EDGE_MEASURES, MEASURES, REQUEST_MEASURES, VIOLATIONS
from envclone.model.experiment import Experiment
from envclone.model.origin import KeyPath
from envclone.model.references import references_in
from envclone.model.section import InvalidKeyError
from envclone.model.suggest import suggest
from envclone.model.workload import CommandStep, Step


@dataclass
class TrialPlan:
    experiment: Experiment
    constellation: System
    faults: list[FaultPlan] = field(default_factory=list)
    edges: dict[str, frozenset[Edge]] = field(default_factory=dict)
    """The edges behind each `calls` or `amplification` measure."""
    products: dict[str | None, str] = field(default_factory=dict)
    """Each target as it was written, with the product that it means. None is the workload's."""
    items: list[Item] = field(default_factory=list)
    variables: dict[str, Location] = field(default_factory=dict)
    """The caller's variables that it refers to."""
    left_out: list[str] = field(default_factory=list)
    """Compose services that are not in the clone, though no `root` says so."""
    has_host_commands: bool = False
    """Whether some command or probe runs in the project's folder."""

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
        self._item_lines: list[int] = []

    def plan(self) -> TrialPlan:
        self._find_products()
        if self._choose_constellation():
            self._plan_faults()
            self._check_measures()
            self._check_commands()
            if not self._damaged and self._load_items():
                self._check_references()
        return self._plan

    def _steps(self) -> Iterator[tuple[KeyPath, Step | CommandStep]]:
        yield from ((("before", index), step) for index, step in enumerate(self._experiment.before))
        for index, step in enumerate(self._workload.all_steps):
            yield ("workload", "steps", index) if self._workload.steps else ("workload",), step

    def _find_products(self) -> None:
        written: dict[str | None, tuple[str | None, KeyPath]] = {None: (self._workload.target, ("workload", "target"))}
        for keys, step in self._steps():
            if isinstance(step, Step) and step.target:
                written[step.target] = (step.target, (*keys, "target"))
            elif isinstance(step, Step) and not self._workload.target:
                self._report("missing-key", "this request needs a `target`, since the workload has none", *keys)
        needs_http = {step.target for _, step in self._steps() if isinstance(step, Step)}
        for key, (target, keys) in written.items():
            if target and (product := self._product(target, keys, http=key in needs_http)):
                self._plan.products[key] = product

    def _product(self, target: str, keys: KeyPath, *, http: bool) -> str | None:
        target = target.replace('"', "").replace("'", "")
        if (port := numbered_port(target)) and (known := self._system.contracts.get(port[0])) and known.compose:
            self._system = self._system.with_port(*port)
        contracts = self._system.contracts
        if not http and target in contracts:
            return f"{target}."
        fitting = [
            f"{name}.{key}"
            for name, contract in contracts.items()
            for key in contract.provides
            if not http or (contract.run and contract.protocol_of(key) in ("http", "auto"))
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
            targets = (product.rpartition(".")[0] for product in self._plan.products.values())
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
        for index, spec in enumerate(self._experiment.faults):
            try:
                self._plan.faults.append(plan_fault(spec, self._plan.constellation))
            except ValueError as error:
                key = error.key if isinstance(error, InvalidKeyError) else "target"
                self._report("invalid-target", f"{error}{self._root_hint(str(error))}", "faults", index, key)

    def _root_hint(self, message: str) -> str:
        left_out = sorted(self._system.contracts.keys() - self._plan.constellation.contracts.keys())
        name = next((name for name in left_out if f"{name!r}" in message), None)
        return f". Add {name!r} to `root` to have it in the clone" if name else ""

    def _check_measures(self) -> None:
        experiment = self._experiment
        for key, conditions, known in (
            ("expect", experiment.expect, {*MEASURES, *experiment.probes}),
            ("abort_when", experiment.abort_when, {*REQUEST_MEASURES, *EDGE_MEASURES}),
        ):
            for index, condition in enumerate(conditions):
                if key == "abort_when" and condition.name == VIOLATIONS:
                    message = f"traffic is validated after the workload, so {VIOLATIONS} cannot abort it; use `expect`"
                    self._report("unknown-measure", message, key, index)
                elif condition.name not in known and (experiment.probes or not self._damaged):
                    what = "a measure or a probe" if key == "expect" else "known while the workload runs"
                    message = f"{condition.name!r} is not {what}; {suggest(condition.name, known)}"
                    self._report("unknown-measure", message, key, index)
                elif condition.edge:
                    try:
                        self._plan.edges[condition.measure] = edges_of(condition.edge, self._plan.constellation)
                    except ValueError as error:
                        self._report("invalid-target", f"{error}{self._root_hint(str(error))}", key, index)

    def _commands(self) -> Iterator[tuple[KeyPath, object, str | None]]:
        yield from ((keys, step.command, step.service) for keys, step in self._steps() if isinstance(step, CommandStep))
        yield ("workload",), self._workload.command, self._workload.service
        yield from ((("probes", name), probe.command, probe.service) for name, probe in self._experiment.probes.items())

    def _check_commands(self) -> None:
        running = [name for name, contract in self._plan.constellation.contracts.items() if contract.run]
        for keys, command, service in self._commands():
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
            numbered = [] if problems else read_items(root / name, name)
        except InputError as error:
            numbered, problems = [], list(error.problems)
        self._item_lines, self._plan.items = [line for line, _ in numbered], [item for _, item in numbered]
        self.problems += problems
        return not problems

    def _check_references(self) -> None:
        saved: set[str] = set()
        for keys, step in self._steps():
            if isinstance(step, CommandStep):
                self._check_text((*keys, "command"), step.command, saved)
                continue
            request = step.request
            parts = {"path": request.path, "headers": request.headers, "json": request.json_body}
            for key, value in (parts | {"form": request.form, "body": request.body}).items():
                self._check_text((*keys, "request", key), value, saved, in_pass=keys[0] == "workload")
            self._check_text((*keys, "ok", "json"), step.ok.json_checks, saved, in_pass=keys[0] == "workload")
            saved.update(step.save)
        saved_before = {name for step in self._experiment.before if isinstance(step, Step) for name in step.save}
        for keys, command, _ in self._commands():
            if keys[0] != "before":
                self._check_text((*keys, "command"), command, saved_before)

    def _check_text(self, keys: KeyPath, value: object, saved: set[str], *, in_pass: bool = False) -> None:
        for name in references_in(value):
            kind, _, key = name.partition(".")
            if kind == "env":
                self._plan.variables[key] = self._at(*keys)
            elif kind == "item" and in_pass:
                self._check_item(key, keys)
            elif mistake := self._reference_mistake(name, saved):
                self._report("unknown-reference", f"${{{name}}}: {mistake}", *keys)

    def _reference_mistake(self, name: str, saved: set[str]) -> str | None:
        kind, _, key = name.partition(".")
        if kind == "item":
            return "only the workload's requests have an item"
        if kind == "saved":
            return None if key in saved else f"no earlier step saves {key!r}; {suggest(key, saved)}"
        if kind == "self":
            return None if key == "python" else "in an experiment, `self` has only ${self.python}"
        try:
            find_referent(name, self._plan.constellation.contracts, None)
        except LookupError as error:
            return str(error)
        return None

    def _check_item(self, key: str, keys: KeyPath) -> None:
        items = self._plan.items
        if not any(key in item for item in items):
            if key != "id":
                fields = {"id", *(items[0] if items else ())}
                self._report(
                    "unknown-reference", f"${{item.{key}}}: no item has {key!r}; {suggest(key, fields)}", *keys
                )
            return
        for line, item in zip(self._item_lines, items, strict=True):
            breaks_header = keys[-1] == "headers" and not str(item.get(key, "")).isprintable()
            if key not in item or breaks_header:
                flaw = f"{key!r} holds a control character" if breaks_header else f"this item has no {key!r}"
                location = Location(self._workload.items or "", line)
                self.problems.append(Problem("invalid-items", f"{flaw}, and {self._at(*keys)} uses it", location))
                return

    def _report(self, code: str, message: str, *keys: str | int) -> None:
        self.problems.append(Problem(code, message, self._at(*keys)))


def unset_variables(plan: TrialPlan, environment: Mapping[str, str]) -> Iterator[Problem]:
    for name, location in plan.variables.items():
        if name not in environment:
            yield Problem("unset-variable", f"${{env.{name}}}: {name} is not set here", location)
