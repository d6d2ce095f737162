"""Services and AWS resources: which there are, and their images, replicas and settings."""

from collections.abc import Sequence

from envclone.drift.names import Names, folded
from envclone.drift.production import Production, Resource, Service
from envclone.drift.settings import compare_settings
from envclone.drift.tally import Tally
from envclone.drift.traits import planned_traits
from envclone.graph.plan import AWS, WORKLOAD
from envclone.graph.planning import plan_resources
from envclone.graph.system import System
from envclone.model.contract import Contract
from envclone.model.enver import plain_name

NOT_IN_FORMAT = "the export does not tell"


def compare_services(system: System, production: Production, names: Names, tally: Tally) -> set[str]:
    """Returns the project's services that the export has."""
    # The working tree's version comes last, and so stands for the service.
    contracts = {plain_name(name): system.contracts[name] for name in sorted(system.contracts, reverse=True)}
    is_traced, workloads = production.calls is not None, dict[str, list[Service]]()
    for theirs in production.services:
        name = names.service(theirs.name, *theirs.aliases)
        if name in names.absent:
            tally.skip("service", name or "", "production has it, and no clone does: it is skipped or switched off")
        elif name in contracts:
            workloads.setdefault(name, []).append(theirs)
        elif name not in (WORKLOAD, AWS):
            tally.differ("service", theirs.name, None, "runs")
    for name, own in workloads.items():
        tally.agree("service")
        _compare(name, contracts[name], system, own, tally, is_traced=is_traced)
    found = set(workloads)
    found |= {name for call in production.calls or () if (name := names.service(call.callee)) in contracts}
    for name in sorted(contracts.keys() - found - names.absent):
        if is_traced:
            tally.skip("service", name, "it is in no trace; it may be idle, or not instrumented")
        elif contracts[name].run is None or contracts[name].stack:
            tally.skip("service", name, "it is not in the export, but is a third party, a stack or has no `run`")
        else:
            tally.differ("service", name, "runs", None)
    return found


def _compare(
    name: str, contract: Contract, system: System, real: list[Service], tally: Tally, *, is_traced: bool
) -> None:
    """One service may be several workloads, such as a canary beside the rest."""
    real = [theirs for theirs in real if not theirs.is_outside]
    if not real or contract.run is None or contract.stack:
        why = "the project does not run it" if real else "it is managed outside production's own workloads"
        for aspect in ("image", "replicas", "setting"):
            tally.skip(aspect, name, why)
        return
    for theirs in real:
        _compare_images(name, contract, system, theirs, tally)
    if is_traced:
        return
    if uncounted := [theirs for theirs in real if "replicas" in theirs.unknown or theirs.replicas is None]:
        tally.skip("replicas", name, uncounted[0].unknown.get("replicas", NOT_IN_FORMAT))
    else:
        tally.compare("replicas", name, str(contract.run.replicas), str(sum(each.replicas or 0 for each in real)))
    for theirs in real:
        compare_settings(name, contract, system, theirs, tally)


def _compare_images(name: str, contract: Contract, system: System, theirs: Service, tally: Tally) -> None:
    run, compose = contract.run, contract.compose
    is_built = (run and run.build) or (compose and compose.build and not (run and run.image))
    ours = (run and run.image) or (compose and compose.image)
    if "image" in theirs.unknown or not theirs.image:
        tally.skip("image", name, theirs.unknown.get("image", NOT_IN_FORMAT))
    elif is_built or not ours or not system.in_container(contract.service):
        tally.skip("image", name, "a clone runs it from its source")
    elif (same := same_image(ours, theirs.image)) is None:
        tally.skip("image", name, "its tag moves, or only one side names a digest")
    elif same:
        tally.agree("image")
    else:
        tally.differ("image", name, ours, theirs.image)


def same_image(ours: str, theirs: str) -> bool | None:
    """None if the names cannot tell."""
    (name, tag, digest), (real_name, real_tag, real_digest) = _parts(ours), _parts(theirs)
    if digest and real_digest:
        return digest == real_digest
    if name != real_name or (tag and real_tag and tag != real_tag):
        return False
    return None if not (tag and real_tag) or tag == "latest" else True


def _parts(image: str) -> tuple[str, str, str]:
    named, _, digest = image.partition("@")
    folder, slash, last = named.rpartition("/")
    last, _, tag = last.partition(":")
    name = (folder + slash + last).removeprefix("index.").removeprefix("docker.io/").removeprefix("library/")
    return name, tag or ("" if digest else "latest"), digest


def compare_resources(system: System, real: Sequence[Resource] | None, names: Names, tally: Tally) -> dict[str, str]:
    """Returns the product behind each address of a resource that both sides have."""
    planned = [each for each in plan_resources(system) if each.product.rpartition(".")[0] not in names.absent]
    if real is None:
        if planned:
            tally.skip("resource", "", "this format has no AWS resources")
        return {}
    products, found = dict[str, str](), set[str]()
    for theirs in real:
        spellings, alike = (theirs.name, *theirs.aliases), [each for each in planned if each.kind == theirs.kind]
        if stated := names.stated(spellings):
            fitting = [each for each in alike if each.product == stated]
        else:
            known = set(map(folded, spellings))
            fitting = [each for each in alike if known & {folded(each.name), folded(each.product.replace(".", "-"))}]
            fitting = fitting or [each for each in alike if folded(each.product.rpartition(".")[2]) in known]
        if len(fitting) != 1:
            tally.differ("resource", theirs.name, None, theirs.kind)
            continue
        ours = fitting[0]
        found.add(ours.product)
        products |= dict.fromkeys(theirs.addresses, ours.product)
        tally.agree("resource")
        traits = {} if ours.existing else planned_traits(ours.kind, dict(ours.arguments))
        for key, value in traits.items():
            if key in theirs.traits:
                tally.compare("setting", f"{ours.product}.{key}", value, theirs.traits[key])
            else:
                tally.skip("setting", f"{ours.product}.{key}", "the export holds it as a secret")
        tally.skip(
            "setting", ours.product, f"only these are compared: {', '.join(traits)}" if traits else "none is compared"
        )
    for each in planned:
        if each.product not in found:
            tally.differ("resource", each.product, each.kind, None)
    return products
