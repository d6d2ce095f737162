"""`like: SERVICE`: a contract borrows another's source and settings."""

from collections.abc import Mapping
from dataclasses import replace

from envclone.model.container import Container, HealthCheck
from envclone.model.contract import Contract
from envclone.model.errors import Problem
from envclone.model.product import Use
from envclone.model.suggest import suggest

LONGEST_CHAIN = 50
BORROWED_UNLESS_GIVEN = ("command", "setup", "image", "build", "runtime")


def apply_likes(contracts: Mapping[str, Contract], damaged: set[str], problems: list[Problem]) -> dict[str, Contract]:
    done: dict[str, Contract] = {}

    def resolve(name: str, trail: tuple[str, ...]) -> Contract:
        contract = contracts[name]
        if name in done or not contract.run or (lender := contract.run.like) is None:
            return done.get(name, contract)
        trail, fault = (*trail, name), None
        if lender in trail:
            fault = f"these borrow from each other: {' -> '.join((*trail[trail.index(lender) :], lender))}"
        elif len(trail) > LONGEST_CHAIN:
            fault = f"from {trail[0]!r} on, more than {LONGEST_CHAIN} services borrow from each other in a row"
        elif lender in damaged:
            damaged.add(name)
        elif lender not in contracts:
            fault = f"{lender!r} is not a service; {suggest(lender, contracts.keys() - {name})}"
        elif not contracts[lender].run:
            fault = f"{lender!r} has no `run` to borrow"
        else:
            contract = _borrow(contract, resolve(lender, trail), contracts)
        if fault:
            damaged.add(name)
            problems.append(Problem("invalid-like", f"run.like: {fault}", contract.origin.at("run", "like")))
        return done.setdefault(name, contract)

    return {name: resolve(name, ()) for name in sorted(contracts)}


def _borrow(borrower: Contract, lender: Contract, contracts: Mapping[str, Contract]) -> Contract:
    own, lent = borrower.run, lender.run
    if own is None or lent is None:
        return borrower
    uses = {
        f"{lender.service}.{name}": Use.model_construct(env=product.env)
        for name, product in lender.provides.items()
        if product.env and name not in lender.ports and name not in borrower.provides
    }
    for key, use in lender.consumes.items():
        owner = contracts.get(key) or contracts.get(key.rpartition(".")[0])
        # Jobs that borrow from the service that waits for them must not wait for each other.
        if owner and owner.service != borrower.service and not (owner.is_job and own.job):
            uses[key] = use
    own_variables = {*own.env, *own.secrets, *(part.env for part in borrower.consumes.values())}
    own_variables |= {product.env for product in borrower.provides.values()}
    uses = {key: use.model_copy(update={"env": None}) if use.env in own_variables else use for key, use in uses.items()}
    run = own.model_copy(
        update={
            **{key: getattr(lent, key) for key in BORROWED_UNLESS_GIVEN if key not in own.model_fields_set},
            "env": {name: value for name, value in lent.env.items() if name not in own_variables} | own.env,
            "build_args": lent.build_args | own.build_args,
            "secrets": (*(name for name in lent.secrets if name not in own_variables), *own.secrets),
        }
    )
    update = {"run": run, "source": borrower.source or lender.source, "consumes": uses | borrower.consumes}
    borrower = borrower.model_copy(update=update)
    if lender.compose and not borrower.compose:
        return borrower.upon(_without_identity(lender.compose, borrower), run, is_written=True)
    return borrower


def _without_identity(lent: Container, borrower: Contract) -> Container:
    """The image, settings, mounts and networks of a Compose service, but not its names, ports or health."""
    is_job = borrower.is_job
    return replace(
        lent,
        location=borrower.origin.at("run", "like"),
        ports=(),
        container_name=None,
        networks={name: replace(attachment, aliases=()) for name, attachment in lent.networks.items()},
        options={key: value for key, value in lent.options.items() if key != "hostname"},
        depends_on={name: need for name, need in lent.depends_on.items() if name != borrower.service},
        health=HealthCheck(("NONE",)),
        restart="no" if is_job else lent.restart,
        post_start=() if is_job else lent.post_start,
    )
